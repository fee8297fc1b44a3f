package conditions

import (
	"regexp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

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
