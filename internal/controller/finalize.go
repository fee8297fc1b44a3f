package controller

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// finalize deletes an entity's Pages and Records, and then lets its head go.
func (a archivist) finalize(ctx context.Context, head v1alpha1.Head) error {
	if !controllerutil.ContainsFinalizer(head, v1alpha1.FinalizerArchive) {
		return nil
	}
	// An informer may still show a head that has since gone and been restored, with the same labels on its Pages.
	current, err := a.Store.Head(ctx, store.RefOf(head))
	if err != nil || current.GetUID() != head.GetUID() {
		return client.IgnoreNotFound(err)
	}
	for _, kind := range []string{"Page", "Record"} {
		owned, err := a.listOwned(ctx, head, kind)
		if err != nil {
			return err
		}
		if err := a.deleteAll(ctx, owned); err != nil {
			return err
		}
	}
	return a.release(ctx, current, v1alpha1.FinalizerArchive)
}

func (b base) release(ctx context.Context, object client.Object, finalizer string) error {
	patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	if !controllerutil.RemoveFinalizer(object, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(b.client.Patch(ctx, object, patch))
}

func ownedBy(head v1alpha1.Head) []client.ListOption {
	return []client.ListOption{client.InNamespace(head.GetNamespace()), client.MatchingLabels{v1alpha1.LabelOwner: naming.Owner(naming.Subject(head))}}
}

// listOwned lists an entity's Pages or Records without their bodies.
func (b base) listOwned(ctx context.Context, head v1alpha1.Head, kind string) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
	err := b.live.List(ctx, &list, ownedBy(head)...)
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	}
	return list.Items, err
}

// deleteAll deletes one by one, since deleting a collection would send back every body.
// An object with a UID is spared if it has been created anew, as by a restore.
func (b base) deleteAll(ctx context.Context, objects []metav1.PartialObjectMetadata) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(store.Parallelism)
	for _, object := range objects {
		group.Go(func() error {
			var same client.Preconditions
			if object.UID != "" {
				same.UID = &object.UID
			}
			return client.IgnoreNotFound(b.client.Delete(ctx, &object, same))
		})
	}
	return group.Wait()
}
