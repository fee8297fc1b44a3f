package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// viewWriter is what the two reconcilers of Views share.
// Each write names the resourceVersion that was read, so neither can undo what the other has done since.
type viewWriter struct {
	deps
	tracker *viewTracker
}

// statusOf is the status that shows a capture, or else the failure that there is in its place.
func (w viewWriter) statusOf(v *v1alpha1.View, captured v1alpha1.Capture, failure error) v1alpha1.ViewStatus {
	next := conditions.OfView(v.Generation, captured, viewProblem(failure))
	next = conditions.Date(v.Status.Conditions, next, w.Clock.Now())
	return v1alpha1.ViewStatus{ObservedGeneration: v.Generation, Conditions: next, Capture: captured}
}

// sizeWith is the size of a View with another status, or 0 if that is the status which it has.
func sizeWith(v *v1alpha1.View, status v1alpha1.ViewStatus) (int, error) {
	next := *v
	next.Status = status
	before, errBefore := json.Marshal(v)
	after, errAfter := json.Marshal(&next)
	if err := errors.Join(errBefore, errAfter); err != nil || bytes.Equal(before, after) {
		return 0, err
	}
	return len(after), nil
}

// show writes a status if it has changed, and returns the size of what it wrote.
// It asks nothing of the etcd budget, so a new capture must not be given to it.
func (w viewWriter) show(ctx context.Context, v *v1alpha1.View, held v1alpha1.Capture, failure error) (int, error) {
	status := w.statusOf(v, held, failure)
	size, err := sizeWith(v, status)
	if size == 0 {
		return 0, err
	}
	return size, w.writeStatus(ctx, v, status)
}

// writeStatus leaves v as it is stored afterwards.
func (w viewWriter) writeStatus(ctx context.Context, v *v1alpha1.View, status v1alpha1.ViewStatus) error {
	next := *v
	next.Status = status
	stored := next.DeepCopy()
	if err := w.client.Status().Update(ctx, stored); err != nil {
		return err
	}
	w.announce(v, v.Status.Conditions, status.Conditions)
	v.ObjectMeta, v.Status = stored.ObjectMeta, status
	w.tracker.follow(v)
	return nil
}

// viewProblem describes a failure, which may be nil, by the reason of the refusal that a client would get for it.
func viewProblem(err error) conditions.Problem {
	if err == nil {
		return conditions.Problem{}
	}
	return conditions.ProblemOf(err, string(storage.AsRefusal(err).Reason))
}

// withdraw takes every entry out of a View, wherever it is, and says why.
func (w viewWriter) withdraw(ctx context.Context, v *v1alpha1.View, cause error) error {
	if v.Restored != nil {
		if err := w.patch(ctx, v, "remove", "/restored", nil); err != nil {
			return err
		}
	}
	_, err := w.show(ctx, v, v1alpha1.Capture{}, cause)
	return err
}

// patch changes one field outside spec and status, and leaves v as it is stored afterwards.
// An update would send the spec too, in a spelling that may not be its author's.
func (w viewWriter) patch(ctx context.Context, v *v1alpha1.View, op, path string, value any) error {
	version := jsonpatch.NewOperation("replace", "/metadata/resourceVersion", v.ResourceVersion)
	body, err := json.Marshal([]jsonpatch.Operation{version, jsonpatch.NewOperation(op, path, value)})
	if err != nil {
		return err
	}
	var stored v1alpha1.View
	stored.Namespace, stored.Name = v.Namespace, v.Name
	if err := w.client.Patch(ctx, &stored, client.RawPatch(types.JSONPatchType, body)); err != nil {
		return err
	}
	*v = stored
	return nil
}
