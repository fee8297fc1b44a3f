package controller

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// ownedKinds belong to an entity by their owner label.
var ownedKinds = []string{"Page", "Record"}

// owner identifies the Pages and Records of one entity.
type owner struct{ namespace, label string }

func ownerOf(head v1alpha1.Head) owner {
	return owner{head.GetNamespace(), naming.Owner(naming.Subject(head))}
}

func (o owner) selector() []client.ListOption {
	return []client.ListOption{client.InNamespace(o.namespace), client.MatchingLabels{v1alpha1.LabelOwner: o.label}}
}

func metadataList(kind string) *metav1.PartialObjectMetadataList {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
	return &list
}

// listOwned lists an entity's Pages or Records without their bodies.
// The API server goes through all of that kind in the namespace to find them.
func (b base) listOwned(ctx context.Context, entity owner, kind string) ([]metav1.PartialObjectMetadata, error) {
	list := metadataList(kind)
	err := b.live.List(ctx, list, entity.selector()...)
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	}
	return list.Items, err
}

// deleteAll deletes one by one, since deleting a collection would send back every body.
// An object with a UID is spared if it has been created anew, as by a restore.
func (b base) deleteAll(ctx context.Context, objects []metav1.PartialObjectMetadata) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storage.Parallelism)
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
