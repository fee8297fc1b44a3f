package webhook

import (
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage/etcdmeter"
)

// checkBudget refuses a write that is otherwise allowed, if etcd has no room for it.
// The manager's own work is counted and never refused, but it sends requests and creates heads for users.
func (s *server) checkBudget(resource string, r *review) error {
	createsHead := r.Operation == admissionv1.Create && (resource == "memories" || resource == "transcripts")
	managersOwn := s.isManager(r) && len(r.commits) == 0 && !createsHead
	if r.Operation == admissionv1.Delete || r.isDryRun() || managersOwn {
		return nil
	}
	committed := 0
	if len(r.commits) > 0 {
		committed = len(value.Marshal(r.commits))
	}
	after := len(r.Object.Raw) - r.requestBytes + committed
	object := etcdmeter.Object{Resource: resource, Namespace: r.Namespace, Name: r.Name}
	if object.Name == "" {
		object.Name = string(r.UID) // With a generateName, the object has no name yet.
	}
	refused := s.Meter.Book(object, budget.UsageOfWrite(int64(len(r.OldObject.Raw)), int64(after), int64(committed)))
	if refused == nil {
		return nil
	}
	if exempt, err := s.isExempt(resource, r); err != nil || exempt {
		return err
	}
	return refused
}

// isExempt gathers what the core needs to tell whether a write goes through without room.
func (s *server) isExempt(resource string, r *review) (bool, error) {
	if r.Operation == admissionv1.Create {
		if resource != "memoryapplies" && resource != "transcriptappends" {
			return false, nil
		}
		// The spec of either kind has its changes, redactions or retraction under the names that a request has.
		command, _, err := objects[struct {
			Spec v1alpha1.Request `json:"spec"`
		}](r)
		if err != nil {
			return false, err
		}
		stored := s.Meter.Stored(resource, r.Namespace)
		return journal.AsksOnlyToErase(command.Spec) && s.Meter.Limits().TakesDeletingCommands(stored), nil
	}
	object, old, err := objects[rawObject](r)
	if err != nil {
		return false, err
	}
	update := budget.Update{
		Unchanged: object.equal(old), Releases: object.onlyReleases(old), Commits: r.commits,
		Growth: object.bytesOutsideState(r.Object.Raw) - old.bytesOutsideState(r.OldObject.Raw),
	}
	// Only a head's spec has settings, so for any other kind Before and After stay equal.
	if err := decode("spec", object.Spec, &update.After); err != nil {
		return false, err
	}
	err = decode("spec", old.Spec, &update.Before)
	return update.IsExempt(), err
}
