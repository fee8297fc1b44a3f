package controller

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// Both reconcilers tell from the informer's head when something is due, and make no request before then.

func hasExpiringItems(head v1alpha1.Head) bool {
	_, expires := memories.NextExpiry(head.GetState())
	return expires && isUsable(head)
}

// expireItems deletes one batch of the items that are due. The fold of that commit brings the head here again.
func expireItems(ctx context.Context, p *pass) (ctrl.Result, error) {
	state, now := p.head.GetState(), p.Clock.Now()
	if journal.ArchivedSequence(state) < p.expiredAt {
		return ctrl.Result{}, nil // One batch at a time leaves room in the journal for other writers.
	}
	if next, _ := memories.NextExpiry(state); now.Before(journal.Deadline(next)) {
		return ctrl.Result{RequeueAfter: journal.Deadline(next).Sub(now)}, nil
	}
	due, next, err := memories.NextExpiration(p.Store.Snapshot(p.head).Expiries(ctx), now)
	switch {
	case err != nil:
		return ctrl.Result{}, ignoreOutdated(err)
	case due == nil && next.IsZero():
		return ctrl.Result{}, nil
	case due == nil: // the item that the head names has been renewed, or waits for others
		return ctrl.Result{RequeueAfter: next.Sub(now)}, nil
	}
	request := v1alpha1.Request{Manager: &v1alpha1.ManagerRequest{Expire: due}}
	request.Expected = &v1alpha1.Expected{ID: state.ID}
	after, err := p.Writes.Patch(ctx, storage.RefOf(p.head), []v1alpha1.Request{request})
	for refusal.Is(err, v1alpha1.ReasonTooLarge) && len(due.MemoryIDs) > 1 { // One write reads only a few large values.
		due.MemoryIDs = due.MemoryIDs[:len(due.MemoryIDs)/2]
		after, err = p.Writes.Patch(ctx, storage.RefOf(p.head), []v1alpha1.Request{request})
	}
	if err != nil {
		return ctrl.Result{}, ignoreOutdated(fmt.Errorf("deleting expired items: %w", err))
	}
	if after.GetUID() == p.uid {
		p.expiredAt = journal.LastErasure(after.GetState().Journal)
	}
	log.FromContext(ctx).V(1).Info("Asked to delete expired items", "count", len(due.MemoryIDs))
	return ctrl.Result{}, nil
}

func mayExpire(head v1alpha1.Head) bool {
	_, expires := journal.EntityDeadline(head)
	return expires && isUsable(head)
}

// expireEntity deletes a head whose spec.ttlSecondsAfterLastWrite has passed.
func expireEntity(ctx context.Context, p *pass) (ctrl.Result, error) {
	deadline, _ := journal.EntityDeadline(p.head)
	if left := deadline.Sub(p.Clock.Now()); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	// Naming the version makes the delete lose to any write that the informer has not shown yet.
	unchanged := client.Preconditions{UID: &p.uid, ResourceVersion: new(p.head.GetResourceVersion())}
	err := p.client.Delete(ctx, p.head, unchanged)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, fmt.Errorf("deleting an expired entity: %w", err)
	}
	log.FromContext(ctx).Info("Deleted an entity that has had no write for its TTL")
	return ctrl.Result{}, nil
}
