package controller

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

func isFinalizing(head v1alpha1.Head) bool {
	return !isLive(head) && controllerutil.ContainsFinalizer(head, v1alpha1.FinalizerArchive)
}

// finalize deletes the Pages and Records of a head that is being deleted, and then lets it go.
func finalize(ctx context.Context, p *pass) (ctrl.Result, error) {
	// This waits for Records and Pages that are being written, which would otherwise outlive their head.
	p.creating.Lock()
	p.finalizing = true
	p.creating.Unlock()

	// An informer may still show a head that has since gone and been restored, with the same labels on its Pages.
	current, err := p.reread(ctx, p.head)
	if err != nil {
		return ctrl.Result{}, ignoreOutdated(err)
	}
	for _, kind := range ownedKinds {
		owned, err := p.listOwned(ctx, ownerOf(p.head), kind)
		if err != nil {
			return ctrl.Result{}, fmt.Errorf("listing %ss: %w", kind, err)
		}
		if err := p.deleteAll(ctx, owned); err != nil {
			return ctrl.Result{}, fmt.Errorf("deleting %ss: %w", kind, err)
		}
	}
	log.FromContext(ctx).Info("Deleted the Pages and Records of a deleted entity")
	return ctrl.Result{}, p.removeFinalizer(ctx, current, v1alpha1.FinalizerArchive)
}
