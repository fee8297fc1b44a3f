package controller

import (
	"context"
	"iter"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// verify opens a restored head for use once its contracts and Pages are all there, whatever their order of arrival.
func (a archivist) verify(ctx context.Context, head v1alpha1.Head, e *entity) (ctrl.Result, error) {
	err := a.checkContracts(ctx, head)
	if err == nil {
		err = a.checkContent(ctx, head)
	}
	if err == nil {
		if _, err := a.Store.Ask(ctx, head, v1alpha1.ManagerRequest{Verified: true}); !isOutdated(err) {
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, nil
	}
	e.note(func(f *findings) { f.restoring = problemOf(err, reasonRestoring) })
	// Pages are not watched, so this polls, ever more slowly for a restore that was given up.
	age := a.clock.Since(head.GetCreationTimestamp().Time)
	return ctrl.Result{RequeueAfter: min(max(age/10, 250*time.Millisecond), 30*time.Second)}, nil
}

func (a archivist) checkContracts(ctx context.Context, head v1alpha1.Head) error {
	m, ok := head.(*v1alpha1.Memories)
	if !ok {
		return nil
	}
	contracts, err := a.Contracts.For(ctx, m.Namespace, m.State, m.Spec)
	for _, pin := range memories.Pins(m.State) {
		if err == nil {
			_, err = contracts.Pinned(pin)
		}
	}
	return err
}

// checkContent reads every Page from the API server, since the cache may hold one that is no longer stored.
func (a archivist) checkContent(ctx context.Context, head v1alpha1.Head) error {
	snapshot := a.Store.UncachedSnapshot(head)
	if err := snapshot.LoadAll(ctx); err != nil {
		return err
	}
	snapshot = a.Store.Snapshot(head)
	found, err := count(snapshot.Items(ctx))
	if head.EntityKind() == v1alpha1.KindTranscript {
		found, err = count(snapshot.Messages(ctx, 0, snapshot.State.Count))
	}
	if err == nil && found != snapshot.State.Count {
		return refusal.New(v1alpha1.ReasonCorrupt, "state.count", "is %d, but the Pages and journal hold %d", snapshot.State.Count, found)
	}
	return err
}

func count[T any](all iter.Seq2[T, error]) (n int64, err error) {
	for _, err := range all {
		if err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}
