package controller

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

// verify opens a restored head for use once its contracts and Pages are all there, whatever their order of arrival.
func (a archivist) verify(ctx context.Context, head v1alpha1.Head, e *entity) (ctrl.Result, error) {
	contracts, err := a.pinnedContracts(ctx, head)
	if err == nil {
		// Finding a Page that has yet to arrive is much cheaper than checking the content before it.
		_, err = a.unusedPages(ctx, head)
	}
	if err == nil {
		_, err = a.Store.Verify(ctx, head, contracts)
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

func (a archivist) pinnedContracts(ctx context.Context, head v1alpha1.Head) (memories.Contracts, error) {
	m, ok := head.(*v1alpha1.Memories)
	if !ok {
		return nil, nil
	}
	contracts, err := a.Contracts.For(ctx, m.Namespace, m.State, m.Spec)
	for _, pin := range memories.Pins(m.State) {
		if err == nil {
			_, err = contracts.Pinned(pin)
		}
	}
	return contracts, err
}
