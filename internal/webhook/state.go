package webhook

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// nextState decides what kind of write this is, and returns the state after it.
func (s *server) nextState(ctx context.Context, w *headWrite) (*v1alpha1.State, error) {
	state, requests := w.head.GetState(), w.head.GetRequests()
	i := slices.IndexFunc(requests, func(r v1alpha1.Request) bool { return r.Manager != nil })
	if i >= 0 && !s.isManager(w.review) {
		field := fmt.Sprintf("requests[%d].manager", i)
		return nil, refusal.New(v1alpha1.ReasonForbidden, field, "is for Mnemo's manager alone")
	}
	switch {
	case state == nil && len(w.raw.State) > 0:
		return s.restore(ctx, w)
	case state == nil:
		subject := v1alpha1.Subject{Kind: w.head.EntityKind(), Name: w.head.GetName(), ID: newID()}
		fresh, err := s.Places.Assign(w.head.GetSettings(), journal.NewState(subject))
		if err != nil {
			return nil, err
		}
		return s.write(ctx, w, fresh)
	case w.old.Metadata.DeletionTimestamp != nil && len(requests) > 0:
		return nil, refusal.New(v1alpha1.ReasonTargetNotFound, "requests",
			"%s %q is being deleted", w.Kind.Kind, w.Name)
	case w.old.Metadata.DeletionTimestamp != nil:
		return journal.Remains(state), nil
	case journal.IsUnadmitted(&w.old.Metadata, state):
		return w.whileUnadmitted()
	case isUpkeep(requests):
		next, err := upkeep(w.head, *requests[0].Manager)
		return next, refusal.Under("requests[0].manager", err)
	case state.Restoring && len(requests) == 0 && w.declaresTheSame():
		// Settings can still change, or a protected head whose restore fails could never be deleted.
		return state, nil
	}
	if err := s.checkMove(ctx, w); err != nil {
		return nil, err
	}
	return s.write(ctx, w, state)
}

// write looks up what the spec and the requests refer to, and has the core apply them to state.
func (s *server) write(ctx context.Context, w *headWrite, state *v1alpha1.State) (*v1alpha1.State, error) {
	if err := journal.CheckUsable(state); err != nil {
		return nil, err
	}
	if m, ok := w.head.(*v1alpha1.Memories); ok {
		return s.writeMemories(ctx, w, &v1alpha1.Memories{ObjectMeta: m.ObjectMeta, Spec: m.Spec, State: state})
	}
	t := w.head.(*v1alpha1.Transcript)
	return s.writeTranscript(ctx, w, &v1alpha1.Transcript{ObjectMeta: t.ObjectMeta, Spec: t.Spec, State: state})
}

func (s *server) writeMemories(ctx context.Context, w *headWrite, head *v1alpha1.Memories) (*v1alpha1.State, error) {
	snapshot := s.Store.Snapshot(head)
	shared, err := s.gather(ctx, w, snapshot)
	if err != nil {
		return nil, err
	}
	in := memories.Input{Input: shared, Spec: head.Spec, NewID: newID, Done: ctx.Done()}
	if in.Contracts, err = s.Contracts.For(ctx, head.Namespace, head.State, head.Spec); err != nil {
		return nil, err
	}
	if in.Items, err = snapshot.ItemsOf(ctx, memories.IDsToLookUp(head.State, head.Spec, in.Requests)); err != nil {
		return nil, err
	}
	if in.RunsChecks() {
		end, err := s.Contracts.AwaitTurn(ctx, head.Namespace)
		if err != nil {
			return nil, err
		}
		defer end()
	}
	state, warnings, err := memories.Write(in)
	w.warn(warnings...)
	return state, err
}

func (s *server) writeTranscript(ctx context.Context, w *headWrite, t *v1alpha1.Transcript) (*v1alpha1.State, error) {
	snapshot := s.Store.Snapshot(t)
	shared, err := s.gather(ctx, w, snapshot)
	if err != nil {
		return nil, err
	}
	in := transcript.Input{Input: shared, Spec: t.Spec}
	if len(t.Spec.Messages) == 0 {
		var before v1alpha1.TranscriptSpec
		if err := decodeStrictly("spec", w.old.Spec, &before); err != nil {
			return nil, err
		}
		in.HadMessages = len(before.Messages) > 0
	}
	if slices.ContainsFunc(in.Requests, journal.ErasesMessages) {
		if in.Messages, err = snapshot.MessagesAt(ctx, transcript.IndexesToLookUp(in.Requests)); err != nil {
			return nil, err
		}
		all := snapshot.Messages(ctx, 0, t.State.Count)
		if in.Declared, err = transcript.DeclaredIndexes(t.State, t.Spec, all); err != nil {
			return nil, err
		}
	}
	state, warnings, err := transcript.Write(in)
	w.warn(warnings...)
	return state, err
}

// gather collects what a write to either kind needs.
func (s *server) gather(ctx context.Context, w *headWrite, snapshot *storage.Snapshot) (journal.Input, error) {
	in := journal.Input{
		Subject: naming.Subject(snapshot.Head), State: snapshot.State,
		Settings: w.head.GetSettings(), Now: time.Now(), User: w.UserInfo.Username,
	}
	in.MaxEntityBytes = s.Places.MaxEntityBytes(in.Settings, in.State)
	var err error
	if in.Requests, err = unstage(ctx, snapshot, w.head.GetRequests()); err != nil {
		return in, err
	}
	in.Receipts, err = snapshot.ReceiptsOf(ctx, journal.Operations(in.Requests))
	return in, err
}

// declaresTheSame reports whether the write leaves all of spec but its settings as it was.
func (w *headWrite) declaresTheSame() bool {
	before, err := w.decodeHead(w.old.Spec, nil, nil)
	return err == nil && reflect.DeepEqual(declared(before), declared(w.head))
}

func declared(head v1alpha1.Head) any {
	if m, ok := head.(*v1alpha1.Memories); ok {
		return v1alpha1.MemoriesSpec{ContentContract: m.Spec.ContentContract, Items: m.Spec.Items}
	}
	return head.(*v1alpha1.Transcript).Spec.Messages
}

// isUpkeep tells the manager's own requests, such as a fold, from those that it sends for command objects.
func isUpkeep(requests []v1alpha1.Request) bool {
	return len(requests) == 1 && requests[0].Manager != nil && requests[0].Manager.UID != ""
}

func upkeep(head v1alpha1.Head, request v1alpha1.ManagerRequest) (*v1alpha1.State, error) {
	state := head.GetState()
	if err := journal.CheckStateFormat(state); err != nil {
		return nil, err
	}
	switch {
	case request.UID != string(head.GetUID()):
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "uid", "the head has been created anew since it was read")
	case request.Fold != nil:
		return journal.ApplyFold(naming.Subject(head), state, *request.Fold)
	case request.Move != nil:
		return journal.ApplyMove(head, *request.Move)
	case request.Vectors != nil:
		return journal.ApplyVectorSwap(head, *request.Vectors)
	case request.Moving != nil:
		return journal.WithMoving(head.GetSettings(), state, *request.Moving), nil
	case request.GiveUpStaged > 0:
		return journal.GiveUpStaged(state, request.GiveUpStaged), nil
	case request.SwitchContract != nil:
		return memories.SwitchContract(state, *request.SwitchContract)
	case request.Verified:
		// Admission may not have seen the head's creation, so its checks are repeated.
		if _, err := journal.Restore(head.EntityKind(), head.GetName(), state); err != nil {
			return nil, err
		}
		return journal.WithMoving(head.GetSettings(), journal.Verified(state), state.Moving), nil
	}
	return nil, refusal.Invalid("", "asks for nothing")
}

func newID() string { return uuid.Must(uuid.NewV7()).String() }
