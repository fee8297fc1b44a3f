package controller

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// finalizer deletes the Pages and Records of a head that is being deleted, and then lets it go.
type finalizer struct{ *heads }

var awaitsFinalization = predicate.NewPredicateFuncs(isFinalizing)

func isFinalizing(head client.Object) bool {
	return head.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(head, v1alpha1.FinalizerArchive)
}

func (f finalizer) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	head, e, err := f.load(ctx, request.NamespacedName)
	if head == nil || !isFinalizing(head) {
		return ctrl.Result{}, err
	}
	// This waits for Records and Pages that are being written, which would otherwise outlive the cleanup.
	e.creating.Lock()
	e.finalizing = true
	e.creating.Unlock()

	// An informer may still show a head that has since gone and been restored, with the same labels on its Pages.
	current, err := f.reread(ctx, head)
	if isOutdated(err) {
		return ctrl.Result{}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	for _, kind := range ownedKinds {
		owned, err := f.listOwned(ctx, ownerOf(head), kind)
		if err != nil {
			return ctrl.Result{}, fmt.Errorf("listing %ss: %w", kind, err)
		}
		if err := f.deleteAll(ctx, owned); err != nil {
			return ctrl.Result{}, fmt.Errorf("deleting %ss: %w", kind, err)
		}
	}
	log.FromContext(ctx).Info("Deleted the Pages and Records of a deleted entity")
	return ctrl.Result{}, f.release(ctx, current, v1alpha1.FinalizerArchive)
}

func (b base) release(ctx context.Context, object client.Object, name string) error {
	patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	if !controllerutil.RemoveFinalizer(object, name) {
		return nil
	}
	return client.IgnoreNotFound(b.client.Patch(ctx, object, patch))
}
