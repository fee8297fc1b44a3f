package webhook

import (
	"context"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// write looks up what the spec and the requests refer to, and has the core apply them to state.
func (s *server) write(ctx context.Context, w *headWrite, state *v1alpha1.State, v *verdict) (*v1alpha1.State, error) {
	if err := journal.CheckUsable(state); err != nil {
		return nil, err
	}
	switch head := w.head.(type) {
	case *v1alpha1.Memories:
		return s.writeMemories(ctx, w, &v1alpha1.Memories{ObjectMeta: head.ObjectMeta, Spec: head.Spec, State: state}, v)
	case *v1alpha1.Transcript:
		return s.writeTranscript(ctx, w, &v1alpha1.Transcript{ObjectMeta: head.ObjectMeta, Spec: head.Spec, State: state})
	}
	return nil, fmt.Errorf("%s is not a head", w.Kind.Kind)
}

func (s *server) writeMemories(ctx context.Context, w *headWrite, head *v1alpha1.Memories, v *verdict) (*v1alpha1.State, error) {
	snapshot := s.Store.Snapshot(head)
	shared, err := s.gather(ctx, w, snapshot)
	if err != nil {
		return nil, err
	}
	in := memories.Input{Input: shared, Spec: head.Spec, NewID: newID, Done: ctx.Done()}
	if in.Contracts, err = s.Contracts.For(ctx, head.Namespace, head.State, head.Spec); err != nil {
		return nil, err
	}
	if in.Items, err = snapshot.ItemsOf(ctx, memories.Targets(head.State, head.Spec, in.Requests)); err != nil {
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
	v.warnings = append(v.warnings, warnings...)
	return state, err
}

func (s *server) writeTranscript(ctx context.Context, w *headWrite, head *v1alpha1.Transcript) (*v1alpha1.State, error) {
	shared, err := s.gather(ctx, w, s.Store.Snapshot(head))
	if err != nil {
		return nil, err
	}
	in := transcript.Input{Input: shared, Spec: head.Spec}
	if len(head.Spec.Messages) == 0 {
		var before v1alpha1.TranscriptSpec
		if err := decodeStrictly("spec", w.old.Spec, &before); err != nil {
			return nil, err
		}
		in.HadMessages = len(before.Messages) > 0
	}
	return transcript.Write(in)
}

// gather collects what a write to either kind needs.
func (s *server) gather(ctx context.Context, w *headWrite, snapshot *storage.Snapshot) (journal.Input, error) {
	in := journal.Input{
		Subject: naming.Subject(snapshot.Head), State: snapshot.State, Requests: w.head.GetRequests(),
		Now: s.now(), User: w.UserInfo.Username, MaxEntityBytes: s.MaxEntityBytes,
	}
	var err error
	in.Receipts, err = snapshot.ReceiptsOf(ctx, journal.Operations(in.Requests))
	return in, err
}
