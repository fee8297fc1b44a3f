package writes

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// An answer is what a caller gets. The callers of a patch share its head, and must not change it.
type answer struct {
	head v1alpha1.Head
	// outcome is that of the caller's first request.
	outcome journal.Outcome
	err     error
}

func requestsOf(waiters []*waiter) (requests []v1alpha1.Request) {
	for _, w := range waiters {
		requests = append(requests, w.requests...)
	}
	return requests
}

// send sends one patch. Its error is ErrUncertain unless the patch was definitely not executed.
func (q *Queue) send(ctx context.Context, ref storage.Ref, waiters []*waiter) (v1alpha1.Head, error) {
	requests, resourceVersion := requestsOf(waiters), waiters[0].resourceVersion
	if q.shortcut != nil && resourceVersion == "" {
		if head, err := q.shortcut.try(ctx, ref, requests); head != nil || err != nil {
			return head, err
		}
	}
	stored, err := Once(ctx, func(ctx context.Context) (storage.Stored, error) {
		return q.store.PatchStored(ctx, ref, resourceVersion, requests)
	})
	if resourceVersion != "" && apierrors.IsConflict(err) {
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "expected.resourceVersion",
			"%q has been written since resourceVersion %s; read it again and decide anew", ref.Name, resourceVersion)
	}
	if q.shortcut != nil && err == nil {
		q.shortcut.remember(stored)
	}
	return stored.Head, err
}

// answerFailed answers the waiters that a failed patch has decided for, and returns those to be sent again.
// Each waiter of a shared patch has one request, so the index of a request is that of its waiter.
func answerFailed(waiters []*waiter, err error) (again []*waiter) {
	index := -1
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		index, _ = refused.Blame()
	}
	switch {
	case index == 0:
		waiters[0].answer <- answer{err: err}
		return waiters[1:]
	case index > 0 && index < len(waiters):
		// The refusal may depend on earlier requests, which did not commit. They go first, and then it is tried again.
		waiters[index].first = true
		return waiters
	case len(waiters) > 1 && IsDefinite(err) && !IsBusy(err):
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

// answerAccepted gives each waiter its part of a patch that was accepted.
func answerAccepted(waiters []*waiter, head v1alpha1.Head) {
	outcomes := journal.Outcomes(head, requestsOf(waiters))
	for i, w := range waiters {
		w.answer <- answer{head: head, outcome: outcomes[i]}
	}
}
