package client

import (
	"context"
	"errors"
	"net/http/httptrace"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// An outcome is what one accepted request did. The callers of a patch share its memory, and must not change it.
type outcome struct {
	// head is the head after the whole patch.
	head v1alpha1.Head
	// commit is nil for a no-op or a replay.
	commit        *v1alpha1.Commit
	before, after Basis
	// start is the number of messages that a Transcript had before the request.
	start int64
}

// sendPatch sends one patch. Its error is ErrUncertain unless the patch was definitely not executed.
func sendPatch(ctx context.Context, s *storage.Store, ref storage.Ref, waiters []*waiter) (v1alpha1.Head, error) {
	requests := make([]v1alpha1.Request, len(waiters))
	for i, w := range waiters {
		requests[i] = w.request
	}
	// A patch that never got a connection cannot have reached the API server.
	var dialed, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialed.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	resourceVersion := waiters[0].resourceVersion
	head, err := s.Patch(ctx, ref, resourceVersion, requests)
	switch {
	case err == nil:
		return head, nil
	case resourceVersion != "" && apierrors.IsConflict(err):
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "expected.resourceVersion",
			"%q has been written since resourceVersion %s; read it again and decide anew", ref.Name, resourceVersion)
	case !isDefinite(err) && dialed.Load() && !connected.Load():
		return nil, notExecuted(err)
	}
	return nil, writeError(err)
}

// answerFailed answers the waiters that a failed patch has decided for, and returns those to be sent again.
func answerFailed(waiters []*waiter, err error) (again []*waiter) {
	index, own := -1, err
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		index, own = refused.Blame()
	}
	switch {
	case index == 0:
		waiters[0].answer <- answer{err: own}
		return waiters[1:]
	case index > 0 && index < len(waiters):
		// The refusal may depend on earlier requests, which did not commit. They go first, and then it is tried again.
		waiters[index].first = true
		return waiters
	case len(waiters) > 1 && isDefinite(err) && !isBusy(err):
		// Any one of the requests may be the cause, or their sum.
		for _, w := range waiters {
			w.alone = true
		}
		return waiters
	}
	for _, w := range waiters {
		w.answer <- answer{err: err}
	}
	return nil
}

// answerAccepted gives each waiter its part of a patch that was accepted. It goes backwards from the final state,
// since a request that made no commit saw the sequence at which the next commit started.
func answerAccepted(waiters []*waiter, head v1alpha1.Head) {
	state := head.GetState()
	commits := map[string]*v1alpha1.Commit{}
	for i := range state.Journal {
		commits[state.Journal[i].RequestID] = &state.Journal[i]
	}
	basis, start := basisOf(head), state.Count
	for _, w := range slices.Backward(waiters) {
		out := outcome{head: head, commit: commits[w.request.RequestID], after: basis}
		if out.commit != nil {
			basis = Basis{ID: state.ID, Sequence: out.commit.StartSequence}
			start -= int64(len(out.commit.Messages))
		}
		out.before, out.start = basis, start
		w.answer <- answer{outcome: out}
	}
}
