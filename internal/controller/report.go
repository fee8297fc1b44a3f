package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

// report writes a head's status if it has changed. The settled mark waits until the entity is quiet,
// or it would be written after every fold.
func (a archivist) report(ctx context.Context, head v1alpha1.Head, e *entity, quiet bool) error {
	stored, before, found := head.GetStatus(), e.archivist.reported, e.found()
	if before == nil {
		before = stored.Conditions
	}
	status := v1alpha1.HeadStatus{Conditions: a.transition(before, headConditions(head.GetState(), found))}
	if quiet && upkeep.Describes(found.tidy, head) && !equality.Semantic.DeepEqual(&found.tidy, stored.Settled) {
		status.Settled = &found.tidy
	}
	same := equality.Semantic.DeepEqual
	if status.Settled == nil && same(status.Conditions, stored.Conditions) && same(status.Conditions, before) {
		return nil
	}
	// Guarded by the UID: guarded by the resourceVersion, it would starve on a busy head.
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": head.GetUID()}, "status": status})
	if err != nil {
		return err
	}
	answer := head.DeepCopyObject().(client.Object)
	if err := a.client.Status().Patch(ctx, answer, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	e.archivist.reported = status.Conditions
	for _, c := range news(before, status.Conditions) {
		log.FromContext(ctx).Info("A condition has changed",
			"condition", c.Type, "status", c.Status, "reason", c.Reason, "message", c.Message)
	}
	if status.Settled != nil {
		log.FromContext(ctx).V(1).Info("Marked the entity as settled", "fold", status.Settled.Fold)
	}
	a.announce(head, before, status.Conditions)
	return nil
}

// transition dates conditions, keeping the time of each one whose status stays.
func (b base) transition(before, conditions []metav1.Condition) []metav1.Condition {
	conditions = slices.Clone(conditions)
	for i, condition := range conditions {
		conditions[i].LastTransitionTime = metav1.NewTime(b.clock.Now()).Rfc3339Copy()
		if old := meta.FindStatusCondition(before, condition.Type); old != nil && old.Status == condition.Status {
			conditions[i].LastTransitionTime = old.LastTransitionTime
		}
	}
	return conditions
}

// announce makes an Event of each condition that has changed, or is false from the start.
func (b base) announce(object client.Object, before, conditions []metav1.Condition) {
	for _, condition := range news(before, conditions) {
		kind := corev1.EventTypeNormal
		if condition.Status == metav1.ConditionFalse {
			kind = corev1.EventTypeWarning
		}
		b.events.Eventf(object, nil, kind, condition.Reason, condition.Type, "%.1000s", condition.Message)
	}
}

// news picks the conditions that are worth telling. Reconciling and Stalled only repeat what Ready says.
func news(before, conditions []metav1.Condition) []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(conditions), func(c metav1.Condition) bool {
		old := meta.FindStatusCondition(before, c.Type)
		switch {
		case c.Type == v1alpha1.ConditionReconciling || c.Type == v1alpha1.ConditionStalled:
			return true
		case old == nil:
			return c.Status != metav1.ConditionFalse
		}
		return old.Status == c.Status && old.Reason == c.Reason
	})
}
