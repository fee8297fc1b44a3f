package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// viewWriter is what the two reconcilers of Views share.
// Each write names the resourceVersion that was read, so neither can undo what the other has done since.
type viewWriter struct {
	base
	followed *following
	// captures returns the queue of the Views that are to be captured.
	captures func() queue
}

// statusOf is the status that shows a capture, or else the failure that there is in its place.
func (w viewWriter) statusOf(v *v1alpha1.View, captured v1alpha1.Capture, failure error) v1alpha1.ViewStatus {
	return v1alpha1.ViewStatus{
		ObservedGeneration: v.Generation,
		Conditions:         w.transition(v.Status.Conditions, viewConditions(v.Generation, captured, failure)),
		Capture:            captured,
	}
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
	w.followed.follow(v)
	return nil
}

var figures = regexp.MustCompile(`\d[\d.]*`)

// reports is true if a View's status already gives this failure as its cause, though perhaps with other figures.
func reports(v *v1alpha1.View, failure error) bool {
	ready := meta.FindStatusCondition(v.Status.Conditions, v1alpha1.ConditionReady)
	now := viewConditions(v.Generation, v1alpha1.Capture{}, failure)[0]
	return ready != nil && ready.ObservedGeneration == v.Generation && ready.Reason == now.Reason &&
		figures.ReplaceAllString(ready.Message, "") == figures.ReplaceAllString(now.Message, "")
}

// reasonOf is empty for no error.
func reasonOf(err error) v1alpha1.Reason {
	if err == nil {
		return ""
	}
	return storage.AsRefusal(err).Reason
}

// viewConditions returns Ready, and after it Reconciling or Stalled if that is false.
func viewConditions(generation int64, captured v1alpha1.Capture, failure error) []metav1.Condition {
	var unready problem
	companion := v1alpha1.ConditionStalled
	awaited, erased := view.DescribeAwaited(captured), view.DescribeErased(captured)
	switch {
	case awaited != "":
		unready, companion = problem{reasonRestoring, awaited}, v1alpha1.ConditionReconciling
	case erased != "":
		unready = problem{v1alpha1.ReasonErased, erased}
	case captured.Basis == nil:
		reason := reasonOf(failure)
		unready = problemOf(failure, string(reason))
		if reason == v1alpha1.ReasonTargetNotFound || reason == v1alpha1.ReasonBusy {
			companion = v1alpha1.ConditionReconciling
		}
	}
	conditions := []metav1.Condition{unready.condition(v1alpha1.ConditionReady, "Captured", "The entries are complete at status.basis")}
	if unready.reason != "" {
		conditions = append(conditions, problem{}.condition(companion, unready.reason, unready.message))
	}
	for i := range conditions {
		conditions[i].ObservedGeneration = generation
	}
	return conditions
}
