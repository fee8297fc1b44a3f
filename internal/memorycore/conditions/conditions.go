// Package conditions decides what the status conditions of heads, Views and contracts say,
// when each one last changed, and which changes are worth an Event.
package conditions

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// Problem is the reason and message of a condition that is not as it should be. The zero Problem is none.
type Problem struct{ Reason, Message string }

// ProblemOf describes an error, which may be nil. Corruption and a failing bucket have reasons of their own.
func ProblemOf(err error, reason string) Problem {
	if err == nil {
		return Problem{}
	}
	switch refused, ok := errors.AsType[*refusal.Error](err); {
	case ok && refused.Reason == v1alpha1.ReasonCorrupt:
		return Problem{reasonCorrupt, refused.Error()}
	case ok && refused.Bucket:
		return Problem{reasonBucketUnavailable, refused.Error()}
	}
	return Problem{reason, fmt.Sprintf("%.900s", err)}
}

// Exists reports whether there is a problem.
func (p Problem) Exists() bool { return p.Reason != "" }

// Update takes in how an attempt ended. A lasting problem keeps its first message, so that each retry does not cost
// a status write. Corrupt is the exception, since its message names the Page to restore.
func (p *Problem) Update(err error, reason string) {
	if next := ProblemOf(err, reason); next.Reason != p.Reason || next.Reason == reasonCorrupt {
		*p = next
	}
}

func isTrue(kind, reason, message string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

// unless returns c, or if there is a problem, a condition of its type that is false because of it.
func unless(p Problem, c metav1.Condition) metav1.Condition {
	if p.Exists() {
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, p.Reason, p.Message
	}
	return c
}

// InState returns the conditions of an object whose state is Ready, Reconciling or Stalled.
// Ready is always there, and first, for kubectl to show.
func InState(state, reason, message string, generation int64) []metav1.Condition {
	holds := isTrue(state, reason, message)
	holds.ObservedGeneration = generation
	if state == v1alpha1.ConditionReady {
		return []metav1.Condition{holds}
	}
	unready := holds
	unready.Type, unready.Status = v1alpha1.ConditionReady, metav1.ConditionFalse
	return []metav1.Condition{unready, holds}
}

// OfContract returns the conditions of a ContentContract, given the error of compiling it.
// For a contract that is being deleted, usedBy names a Memories that still needs it.
func OfContract(compileErr error, usedBy string) []metav1.Condition {
	ready := isTrue(v1alpha1.ConditionReady, "Compiled", "The checks compile")
	if invalid := ProblemOf(compileErr, string(v1alpha1.ReasonInvalid)); invalid.Exists() {
		stalled := isTrue(v1alpha1.ConditionStalled, invalid.Reason, invalid.Message)
		return []metav1.Condition{stalled, unless(invalid, ready)}
	}
	if usedBy != "" {
		message := fmt.Sprintf("Deletion waits while Memories %q uses this contract", usedBy)
		ready = unless(Problem{"InUse", message}, ready)
	}
	return []metav1.Condition{ready}
}

// Date returns next, in its own order, with transition times. A condition whose status is the same as before keeps
// its time, and the others get now, to the second. Now must not be zero, or SetStatusCondition would read the clock.
func Date(before, next []metav1.Condition, now time.Time) []metav1.Condition {
	merged, dated := slices.Clone(before), make([]metav1.Condition, len(next))
	for i, condition := range next {
		condition.LastTransitionTime = metav1.NewTime(now).Rfc3339Copy()
		meta.SetStatusCondition(&merged, condition)
		dated[i] = *meta.FindStatusCondition(merged, condition.Type)
	}
	return dated
}

// News picks the conditions that have another status or reason than before, or are false from the start.
// It leaves out Reconciling and Stalled, which only repeat what Ready says.
func News(before, next []metav1.Condition) []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(next), func(c metav1.Condition) bool {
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

// OfView returns the conditions of a View that shows a capture, or else has a failure in its place.
func OfView(generation int64, captured v1alpha1.Capture, failure Problem) []metav1.Condition {
	awaited, erased := view.DescribeAwaited(captured), view.DescribeErased(captured)
	switch reason := v1alpha1.Reason(failure.Reason); {
	case awaited != "":
		return InState(v1alpha1.ConditionReconciling, ReasonRestoring, awaited, generation)
	case erased != "":
		return InState(v1alpha1.ConditionStalled, v1alpha1.ReasonErased, erased, generation)
	case captured.Basis != nil, !failure.Exists():
		return InState(v1alpha1.ConditionReady, "Captured", "The entries are complete at status.basis", generation)
	case reason == v1alpha1.ReasonTargetNotFound, reason == v1alpha1.ReasonBusy:
		return InState(v1alpha1.ConditionReconciling, failure.Reason, failure.Message, generation)
	}
	return InState(v1alpha1.ConditionStalled, failure.Reason, failure.Message, generation)
}

var figures = regexp.MustCompile(`\d[\d.]*`)

// ViewReports is true if a View's status already gives this failure as its cause, so that it need not be written.
//
// The reason alone cannot tell, since many causes are Busy, and a condition has no other field for the cause. The whole
// message cannot either: a refusal by the etcd budget quotes the usage, which changes with each attempt, and every
// attempt would then write to an etcd that has no room. So the messages are compared without their figures.
func ViewReports(v *v1alpha1.View, failure Problem) bool {
	ready := meta.FindStatusCondition(v.Status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.ObservedGeneration == v.Generation && ready.Reason == failure.Reason &&
		figures.ReplaceAllString(ready.Message, "") == figures.ReplaceAllString(failure.Message, "")
}
