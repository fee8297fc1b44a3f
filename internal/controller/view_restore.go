package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// moveTimeout bounds the two writes that move a restored capture, which a shutdown does not interrupt.
const moveTimeout = 20 * time.Second

// restore moves a capture from the field restored, where the webhook put it, to the status.
//
// No write can change both, and two copies may not fit in one object. So the field goes first, and for a moment only
// this reconciler has the capture. If the manager dies just then, the View is like one restored without its status:
// its fingerprint keeps it from showing other content.
func (r viewCapturer) restore(ctx context.Context, v *v1alpha1.View) (ctrl.Result, error) {
	if err := view.CheckRestored(v, *v.Restored); err != nil {
		log.FromContext(ctx).Error(err, "Dropping a restored capture that the webhook would have refused")
		return ctrl.Result{}, r.withdraw(ctx, v, err)
	}
	whole, err := json.Marshal(v)
	if err != nil {
		return ctrl.Result{}, err
	}
	if refused := r.BookView(v.Namespace, v.Name, len(whole)); refused != nil {
		return r.delay(ctx, v, refused, viewRetry)
	}
	// A source that cannot be read stays awaited, and the eraser tries it again.
	held, _ := r.dropDeleted(ctx, v, *v.Restored)
	if ctx.Err() != nil {
		return ctrl.Result{}, ctx.Err()
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), moveTimeout)
	defer cancel()
	if err := r.patch(ctx, v, "remove", "/restored", nil); err != nil {
		return ctrl.Result{}, err
	}
	held.Basis.ViewUID, held.Basis.ViewRevision = string(v.UID), v.Generation
	if err := r.storeRestored(ctx, v, held); err != nil {
		return ctrl.Result{}, fmt.Errorf("storing a restored capture: %w", err)
	}
	r.tracker.suspect(client.ObjectKeyFromObject(v))
	log.FromContext(ctx).Info("Restored the capture of a View", "entries", held.Count, "awaited", held.Awaited)
	return ctrl.Result{}, nil
}

// storeRestored keeps trying to write a capture that cannot be made again, unless the View gets another spec first.
func (r viewCapturer) storeRestored(ctx context.Context, v *v1alpha1.View, held v1alpha1.Capture) error {
	backoff := retry.DefaultBackoff
	backoff.Steps, backoff.Factor = 10, 2
	return retry.OnError(backoff, func(err error) bool { return !apierrors.IsNotFound(err) }, func() error {
		current := &v1alpha1.View{}
		if err := r.live.Get(ctx, client.ObjectKeyFromObject(v), current); err != nil {
			return err
		}
		if current.UID != v.UID || current.Generation != v.Generation || view.IsCurrent(current) {
			return nil
		}
		return r.writeStatus(ctx, current, r.statusOf(current, held, nil))
	})
}

// fingerprint records outside the status which capture a Once View has.
func (r viewCapturer) fingerprint(ctx context.Context, v *v1alpha1.View, captured v1alpha1.Capture) error {
	added := map[string]string{view.FingerprintAnnotation: view.Fingerprint(v, captured)}
	return r.patch(ctx, v, "add", "/metadata/annotations", labels.Merge(v.Annotations, added))
}
