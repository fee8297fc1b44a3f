package webhook

import "github.com/mnemo-operator/mnemo/api/v1alpha1"

// headChange is what the etcd budget must know of a write to a head.
type headChange struct{ before, after *v1alpha1.State }

func (w *headWrite) change(next *v1alpha1.State) *headChange {
	return &headChange{before: w.head.GetState(), after: next}
}
