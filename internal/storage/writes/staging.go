package writes

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

const (
	// A large write waits here for the fold of the one before, since its caller would have to send all of it again.
	stagingPatience, stagingPause = 10 * time.Second, 20 * time.Millisecond
	// stagingAttempts bounds the uploads of one request, which is refused if another replica's came first.
	stagingAttempts = 3
)

// submitLarge stages a request in the bucket, and then sends the head its name. See memorycore/journal/staged.go.
func (q *Queue) submitLarge(ctx context.Context, ref storage.Ref, request Request) (a answer) {
	if a.err = storage.PassGate(ctx); a.err != nil {
		return a
	}
	for range stagingAttempts {
		at, page, err := q.stage(ctx, ref, request)
		if err != nil {
			return answer{err: err}
		}
		signed := v1alpha1.ManagerRequest{User: request.Manager.User, Staged: page}
		stub := v1alpha1.Request{RequestID: request.RequestID, Operation: request.Operation, Manager: &signed}
		a = q.await(ctx, ref, &waiter{requests: []v1alpha1.Request{stub}, alone: true})
		if !a.mayHaveCommitted(request) {
			q.discard(ctx, at, page)
		}
		if !IsBusy(a.err) {
			break
		}
	}
	return a
}

// stage stores the request once the journal can take it.
func (q *Queue) stage(ctx context.Context, ref storage.Ref, request Request) (storage.Place, string, error) {
	var head v1alpha1.Head
	var number int64
	var err error
	_ = wait.PollUntilContextTimeout(ctx, stagingPause, stagingPatience, true, // The last obstacle says more.
		func(context.Context) (bool, error) {
			if head != nil {
				if version, _ := q.store.RecentVersion(ctx, ref); version == head.GetResourceVersion() {
					return false, nil
				}
			}
			if head, err = q.store.Head(ctx, ref); err == nil {
				number, err = journal.NextStaged(head, request.Bytes)
				err = conditions.ExplainBusy(err, *head.GetStatus())
			}
			return !IsBusy(err), nil
		})
	if err != nil {
		return storage.Place{}, "", err
	}
	request.Manager = nil
	at := storage.PlaceOf(head)
	page := archive.Staged(at.Subject, number, request.Request)
	return at, page.Name, q.store.SavePage(ctx, at, page)
}

func (a answer) mayHaveCommitted(request Request) bool {
	if a.err != nil {
		return errors.Is(a.err, ErrUncertain)
	}
	changed := a.outcome.Receipt.Sequence > a.outcome.Receipt.StartSequence
	return !a.outcome.Replayed && (changed || request.Operation != nil)
}

// discard deletes a staged Page that no commit names. If it fails, a sweep does that later.
func (q *Queue) discard(ctx context.Context, at storage.Place, page string) {
	if err := q.store.Keeper(at).Delete(context.WithoutCancel(ctx), at, storage.Listed{Name: page}); err != nil {
		logr.FromContextOrDiscard(ctx).Info("Left a staged request for the sweep", "cause", err.Error())
	}
}
