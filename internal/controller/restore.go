package controller

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

// verifier opens a restored head for use once its contracts and Pages are all there, whatever their order of arrival.
type verifier struct{ *heads }

var awaitsVerification = predicate.NewPredicateFuncs(isRestoring)

func isRestoring(head client.Object) bool {
	return head.(v1alpha1.Head).GetState().Restoring && head.GetDeletionTimestamp() == nil
}

func (v verifier) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	head, e, err := v.load(ctx, request.NamespacedName)
	if head == nil || !isRestoring(head) {
		return ctrl.Result{}, err
	}
	if err := v.verify(ctx, head); err != nil {
		// The archivist logs the cause when it reports it.
		if e.note(func(f *findings) { f.restoring = problemOf(err, reasonRestoring) }) {
			v.archivist.ring(ctx, head, 0)
		}
		// Pages are not watched, so this polls, ever more slowly for a restore that was given up.
		age := v.clock.Since(head.GetCreationTimestamp().Time)
		return ctrl.Result{RequeueAfter: min(max(age/10, 250*time.Millisecond), 30*time.Second)}, nil
	}
	_, err = v.Store.Ask(ctx, head, v1alpha1.ManagerRequest{Verified: true})
	if isOutdated(err) {
		return ctrl.Result{}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	log.FromContext(ctx).Info("Verified a restored entity", "sequence", head.GetState().Sequence)
	return ctrl.Result{}, nil
}

func (v verifier) verify(ctx context.Context, head v1alpha1.Head) error {
	contracts, err := v.pinnedContracts(ctx, head)
	if err != nil {
		return err
	}
	// Finding a Page that has yet to arrive is much cheaper than checking the content before it.
	if _, _, err := v.unusedPages(ctx, head); err != nil {
		return err
	}
	_, err = v.Store.Verify(ctx, head, contracts)
	return err
}

func (v verifier) pinnedContracts(ctx context.Context, head v1alpha1.Head) (memories.Contracts, error) {
	m, ok := head.(*v1alpha1.Memories)
	if !ok {
		return nil, nil
	}
	contracts, err := v.Contracts.For(ctx, m.Namespace, m.State, m.Spec)
	if err == nil {
		_, err = contracts.AllPinned(m.State)
	}
	return contracts, err
}
