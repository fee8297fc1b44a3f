package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const (
	reasonRestoring = "Restoring"
	reasonNoRoom    = "PagesRefused"
	reasonCorrupt   = string(v1alpha1.ReasonCorrupt)
)

// findings is what the reconcilers of a head have run into.
type findings struct {
	restoring, damage, folding, recording problem

	// offenders names the items that break the scanned contract.
	scanned   v1alpha1.PendingContract
	offenders string
}

// problem is the reason and message of a condition that is not as it should be. The zero problem is none.
type problem struct{ reason, message string }

func problemOf(err error, reason string) problem {
	if err == nil {
		return problem{}
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Reason == v1alpha1.ReasonCorrupt {
		return problem{reasonCorrupt, refused.Error()}
	}
	return problem{reason, fmt.Sprintf("%.900s", err)}
}

// reportedDamage is what an earlier leader found. It stands until an inspection clears it, or each restart would report a repair.
func reportedDamage(head v1alpha1.Head) problem {
	ready := meta.FindStatusCondition(head.GetStatus().Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.Reason != reasonCorrupt || head.GetState().Restoring {
		return problem{}
	}
	return problem{ready.Reason, ready.Message}
}

// update keeps the first message of a lasting problem, so that each retry does not cost a status write.
func (p problem) update(err error, reason string) problem {
	if next := problemOf(err, reason); next.reason != p.reason || next.reason == reasonCorrupt {
		return next
	}
	return p
}

// condition is false with the problem, or else true with the given words.
func (p problem) condition(kind, reason, message string) metav1.Condition {
	if p.reason != "" {
		return metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: p.reason, Message: p.message}
	}
	return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

// headConditions depends on nothing that an ordinary commit changes.
func headConditions(state *v1alpha1.State, f findings) []metav1.Condition {
	unready := cmp.Or(f.damage, f.folding)
	if state.Restoring {
		unready = cmp.Or(f.restoring, problem{reasonRestoring, "Verifying the Pages and contract"})
	}
	if state.Unrecorded > 0 {
		f.recording = cmp.Or(f.recording, problem{"Gap", "Some commits were folded without their Records; state.unrecorded is the last of them"})
	}
	conditions := []metav1.Condition{
		unready.condition(v1alpha1.ConditionReady, "Serving", "Reads and writes are served"),
		f.folding.condition(v1alpha1.ConditionFolded, "Folding", "The journal is folded as it grows"),
		f.recording.condition(v1alpha1.ConditionRecorded, "Recording", "Commits get their Records"),
	}
	if state.Contract != nil {
		conditions = append(conditions, contractCondition(state, f))
	}
	if unready.reason != "" {
		kind := v1alpha1.ConditionReconciling
		if unready.reason == reasonCorrupt {
			kind = v1alpha1.ConditionStalled
		}
		conditions = append(conditions, problem{}.condition(kind, unready.reason, unready.message))
	}
	return conditions
}

func contractCondition(state *v1alpha1.State, f findings) metav1.Condition {
	var unsatisfied problem
	if pending := state.PendingContract; pending != nil && *pending == f.scanned {
		unsatisfied = problem{string(v1alpha1.ReasonContractViolation), f.offenders}
	} else if pending != nil {
		return metav1.Condition{
			Type: v1alpha1.ConditionContractSatisfied, Status: metav1.ConditionUnknown,
			Reason: "Checking", Message: "Checking every item against contract " + naming.Contract(pending.Key, pending.Version),
		}
	}
	return unsatisfied.condition(v1alpha1.ConditionContractSatisfied, "Satisfied",
		"Every item passes contract "+naming.Contract(state.Contract.Key, state.Contract.Version))
}

// report writes a head's status if it has changed.
func (a archivist) report(ctx context.Context, head v1alpha1.Head, e *entity) error {
	stored, before := head.GetStatus().Conditions, e.archivist.reported
	if before == nil {
		before = stored
	}
	conditions := a.transition(before, headConditions(head.GetState(), e.found()))
	if equality.Semantic.DeepEqual(conditions, stored) && equality.Semantic.DeepEqual(conditions, before) {
		return nil
	}
	// Guarded by the UID: guarded by the resourceVersion, it would starve on a busy head.
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": head.GetUID()}, "status": v1alpha1.HeadStatus{Conditions: conditions}})
	if err != nil {
		return err
	}
	if err := a.client.Status().Patch(ctx, head.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}
	e.archivist.reported = conditions
	a.announce(head, before, conditions)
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
	for _, condition := range conditions {
		old := meta.FindStatusCondition(before, condition.Type)
		switch {
		case condition.Type == v1alpha1.ConditionReconciling || condition.Type == v1alpha1.ConditionStalled:
		case old != nil && old.Status == condition.Status && old.Reason == condition.Reason:
		case condition.Status == metav1.ConditionFalse:
			b.events.Eventf(object, nil, corev1.EventTypeWarning, condition.Reason, condition.Type, "%.1000s", condition.Message)
		case old != nil:
			b.events.Eventf(object, nil, corev1.EventTypeNormal, condition.Reason, condition.Type, "%.1000s", condition.Message)
		}
	}
}
