package webhook

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// nextState decides what kind of write this is, and returns the state after it.
func (s *server) nextState(ctx context.Context, w *headWrite, v *verdict) (*v1alpha1.State, error) {
	state, requests := w.head.GetState(), w.head.GetRequests()
	if i := slices.IndexFunc(requests, func(r v1alpha1.Request) bool { return r.Manager != nil }); i >= 0 && !s.isManager(w.Request) {
		return nil, refusal.New(v1alpha1.ReasonForbidden, fmt.Sprintf("requests[%d].manager", i), "is for Mnemo's manager alone")
	}
	switch {
	case state == nil && len(w.raw.State) > 0:
		return s.restore(ctx, w, v)
	case state == nil:
		subject := v1alpha1.Subject{Kind: w.head.EntityKind(), Name: w.head.GetName(), ID: newID()}
		return s.write(ctx, w, journal.NewState(subject), v)
	case w.old.Metadata.DeletionTimestamp != nil && len(requests) > 0:
		return nil, refusal.New(v1alpha1.ReasonTargetNotFound, "requests", "%s %q is being deleted", w.Kind.Kind, w.Name)
	case w.old.Metadata.DeletionTimestamp != nil:
		return journal.Remains(state), nil
	case journal.IsUnadmitted(&w.old.Metadata, state):
		return w.whileUnadmitted()
	case isUpkeep(requests):
		next, err := upkeep(w.head, *requests[0].Manager)
		return next, refusal.Under("requests[0].manager", err)
	case state.Restoring && len(requests) == 0 && w.declaresTheSame():
		return state, nil // settings stay open, or a protected head whose restore fails could never be deleted
	}
	return s.write(ctx, w, state, v)
}

// declaresTheSame reports whether the write leaves all of spec but its settings as it was.
func (w *headWrite) declaresTheSame() bool {
	before, err := w.typed(w.old.Spec, nil, nil)
	return err == nil && reflect.DeepEqual(declared(before), declared(w.head))
}

func declared(head v1alpha1.Head) any {
	if m, ok := head.(*v1alpha1.Memories); ok {
		return v1alpha1.MemoriesSpec{ContentContract: m.Spec.ContentContract, Items: m.Spec.Items}
	}
	return head.(*v1alpha1.Transcript).Spec.Messages
}

// isUpkeep tells the manager's own requests from those it sends for command objects.
func isUpkeep(requests []v1alpha1.Request) bool {
	return len(requests) == 1 && requests[0].Manager != nil && requests[0].Manager.UID != ""
}

func upkeep(head v1alpha1.Head, request v1alpha1.ManagerRequest) (*v1alpha1.State, error) {
	state := head.GetState()
	if err := journal.CheckFormat(state); err != nil {
		return nil, err
	}
	switch {
	case request.UID != string(head.GetUID()):
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "uid", "the head has been created anew since it was read")
	case request.Fold != nil:
		return journal.ApplyFold(naming.Subject(head), state, *request.Fold)
	case request.SwitchContract != nil:
		return memories.SwitchContract(state, *request.SwitchContract)
	case request.Verified:
		// Admission may not have seen the head's creation, so its checks are repeated.
		if _, err := journal.Restore(head.EntityKind(), head.GetName(), state); err != nil {
			return nil, err
		}
		return journal.Verified(state), nil
	}
	return nil, refusal.Invalid("", "asks for nothing")
}

func newID() string { return uuid.Must(uuid.NewV7()).String() }
