package client

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// undo removes what a restore made before it failed with cause. If the entity turns out to be
// verified, others may have written to it, so it stays and the restore has succeeded after all.
func (r *restoration) undo(ctx context.Context, cause error) (v1alpha1.Head, error) {
	if len(r.pages) == 0 && r.sent == nil {
		return nil, cause
	}
	for {
		head, err := r.client.store.Head(ctx, r.target())
		switch {
		case apierrors.IsNotFound(err):
			err = r.deletePages(ctx, nil)
		case err != nil:
		case !r.isOwn(head):
			err = r.deletePages(ctx, head)
		case !head.GetState().Restoring:
			return head, nil
		default:
			if err = r.deleteHead(ctx, head); apierrors.IsConflict(err) {
				continue
			}
		}
		switch {
		case err == nil:
			return nil, cause
		case r.sent != nil:
			return nil, fmt.Errorf("%w; %s %q may remain, whole, and is usable once the manager has verified it "+
				"(removing it failed: %s)", cause, r.header.Kind, r.ref.Name, err.Error())
		case r.folder != "":
			return nil, fmt.Errorf("%w; Pages may remain in the bucket until the manager's census removes them "+
				"(removing them failed: %s)", cause, err.Error())
		}
		return nil, fmt.Errorf("%w; Pages with the label %s=%s may remain, so restore again or delete them "+
			"(removing them failed: %s)", cause, v1alpha1.LabelOwner, naming.Owner(r.subject()), err.Error())
	}
}

// deleteHead deletes exactly this version of the head, and waits while its finalizer deletes the Pages.
// Naming the version is also what lets a restore remove a head that has deletionProtection.
func (r *restoration) deleteHead(ctx context.Context, head v1alpha1.Head) error {
	body := jsonBody(metav1.NewRVDeletionPrecondition(head.GetResourceVersion()))
	request := r.client.api.Delete().Namespace(r.ref.Namespace).Resource(r.header.Kind.Resource()).Name(r.ref.Name)
	if err := request.Body(body).Do(ctx).Error(); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, restorePoll, true, func(ctx context.Context) (bool, error) {
		current, err := r.client.store.Head(ctx, r.target())
		if apierrors.IsNotFound(err) {
			return true, nil
		}
		return err == nil && current.GetUID() != head.GetUID(), err
	})
}

// deletePages deletes the Pages that this restore made, except those that rival uses. Rival is the head that has
// the name, if any. If it was restored from the same entity, its Pages have the same names.
func (r *restoration) deletePages(ctx context.Context, rival v1alpha1.Head) error {
	unused := sets.New(r.pages...)
	if rival != nil && rival.GetState().ID == r.header.ID {
		for name, err := range r.client.store.Snapshot(rival).Archive().Pages(ctx) {
			if err != nil {
				return err
			}
			unused.Delete(name)
		}
	}
	var pages []storage.Listed
	for name := range unused {
		pages = append(pages, storage.Listed{Name: name})
	}
	return r.client.store.DeletePages(ctx, r.place(), pages)
}
