package webhook

import (
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage/etcdmeter"
)

// headChange is what the etcd budget must know of a write to a head.
type headChange struct {
	// commits are those that the write adds.
	commits []v1alpha1.Commit
	// requestBytes is the part of the submitted object that is not stored.
	requestBytes int
}

func (w *headWrite) change(next *v1alpha1.State) *headChange {
	had := 0
	if before := w.head.GetState(); before != nil {
		had = min(len(before.Journal), len(next.Journal))
	}
	return &headChange{commits: next.Journal[had:], requestBytes: len(w.raw.Requests)}
}

// checkBudget refuses a write that is otherwise allowed, if etcd has no room for it.
// The manager's own work is counted and never refused, but the commands that it sends are users' writes.
func (s *server) checkBudget(resource string, request admission.Request, change *headChange) error {
	if change == nil {
		change = &headChange{}
	}
	if request.Operation == admissionv1.Delete || isDryRun(request) || s.isManager(request) && len(change.commits) == 0 {
		return nil
	}
	committed := 0
	if len(change.commits) > 0 {
		committed = len(value.Marshal(change.commits))
	}
	after := len(request.Object.Raw) - change.requestBytes + committed
	object := etcdmeter.Object{Resource: resource, Namespace: request.Namespace, Name: request.Name}
	if object.Name == "" {
		object.Name = string(request.UID) // It has a generateName.
	}
	refused := s.Meter.Book(object, budget.Cost(int64(len(request.OldObject.Raw)), int64(after), int64(committed)))
	if refused == nil {
		return nil
	}
	if exempt, err := s.isExempt(resource, request, change); exempt || err != nil {
		return err
	}
	return refused
}

// isExempt gathers what the core needs to tell whether a write goes through without room.
func (s *server) isExempt(resource string, request admission.Request, change *headChange) (bool, error) {
	if request.Operation == admissionv1.Create {
		if resource != "memoryapplies" {
			return false, nil
		}
		command, _, err := objects[v1alpha1.MemoryApply](request)
		if err != nil {
			return false, err
		}
		return budget.OnlyDeletes(command.Spec.Changes) && s.Meter.Limits().TakesDeletingCommands(s.Meter.Stored(resource, request.Namespace)), nil
	}
	object, old, err := objects[anyObject](request)
	if err != nil {
		return false, err
	}
	// Only a head's spec has these settings, so for any other kind they are equal.
	now, before, err := objects[struct {
		Spec v1alpha1.Settings `json:"spec"`
	}](request)
	if err != nil {
		return false, err
	}
	return budget.Update{
		Unchanged: object.equal(old), Releases: object.onlySheds(old), Commits: change.commits, Before: before.Spec, After: now.Spec,
		Growth: object.bytesOutsideState(request.Object.Raw) - old.bytesOutsideState(request.OldObject.Raw),
	}.IsExempt(), nil
}
