package controller

import (
	"context"
	"errors"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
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
	p.copying.Lock()
	defer p.copying.Unlock()

	// An informer may still show a head that has since gone and been restored, with the same labels on its Pages.
	current, err := p.reread(ctx, p.head)
	if err != nil {
		return ctrl.Result{}, ignoreOutdated(err)
	}
	// What is in the cluster goes even if the bucket is down.
	state := current.GetState()
	pages, err := p.listPages(ctx, storage.PlaceOf(current), state.Bucket != "" || state.Moving)
	if err := errors.Join(err, p.deletePages(ctx, pages), p.deleteRecords(ctx, ownerOf(current))); err != nil {
		return ctrl.Result{}, fmt.Errorf("deleting the Pages and Records: %w", err)
	}
	log.FromContext(ctx).Info("Deleted the Pages and Records of a deleted entity")
	return ctrl.Result{}, p.removeFinalizer(ctx, current, v1alpha1.FinalizerArchive)
}
