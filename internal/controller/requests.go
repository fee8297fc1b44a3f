package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// This file has the requests to the API server that several reconcilers make.

type objectMetadata = metav1.PartialObjectMetadata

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

// listRecords lists an entity's Records without their bodies.
// The API server goes through all the Records of the namespace to find them.
func (d deps) listRecords(ctx context.Context, entity owner) ([]objectMetadata, error) {
	list := metadataList("Record")
	err := d.live.List(ctx, list, entity.selector()...)
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Record"))
	}
	return list.Items, err
}

func (d deps) deleteRecords(ctx context.Context, entity owner) error {
	owned, err := d.listRecords(ctx, entity)
	if err != nil {
		return err
	}
	return d.deleteAll(ctx, owned)
}

// pagesByPlace holds Pages of one entity.
type pagesByPlace map[storage.Place][]storage.Listed

// listPages lists an entity's Pages in the cluster and, if asked to, those in the cluster's own folder of the bucket.
func (d deps) listPages(ctx context.Context, entity storage.Place, bucketToo bool) (pagesByPlace, error) {
	inCluster := entity.In("")
	listed, err := d.Store.Keeper(inCluster).List(ctx, inCluster)
	stored := pagesByPlace{inCluster: listed}
	if err == nil && bucketToo {
		err = d.Bucket.EachOf(ctx, entity.In(d.Places.Folder), func(at storage.Place, page storage.Listed) {
			stored[at] = append(stored[at], page)
		})
	}
	return stored, err
}

func (d deps) deletePages(ctx context.Context, pages pagesByPlace) (err error) {
	for at, listed := range pages {
		err = errors.Join(err, d.Store.DeletePages(ctx, at, listed))
	}
	return err
}

// deleteAll deletes one by one, since deleting a collection would send back every body.
// An object with a UID is spared if it has been created anew, as by a restore.
func (d deps) deleteAll(ctx context.Context, objects []objectMetadata) error {
	return storage.InParallel(ctx, objects, func(ctx context.Context, object objectMetadata) error {
		var same client.Preconditions
		if object.UID != "" {
			same.UID = &object.UID
		}
		return client.IgnoreNotFound(d.client.Delete(ctx, &object, same))
	})
}

// reread gets head from the API server, and fails if it is another object by now.
func (d deps) reread(ctx context.Context, head v1alpha1.Head) (v1alpha1.Head, error) {
	current, err := d.Store.Head(ctx, storage.RefOf(head))
	if err != nil {
		return nil, err
	}
	if current.GetUID() != head.GetUID() {
		return nil, journal.ErrSuperseded
	}
	return current, nil
}

// isOutdated reports whether err says only that the head has changed or gone, for which an event is on its way.
func isOutdated(err error) bool {
	return errors.Is(err, journal.ErrSuperseded) || apierrors.IsNotFound(err) ||
		refusal.Is(err, v1alpha1.ReasonBasisConflict) || refusal.Is(err, v1alpha1.ReasonTargetNotFound)
}

func ignoreOutdated(err error) error {
	if isOutdated(err) {
		return nil
	}
	return err
}

// unlessChanged patches the difference from before, and fails if the object has changed since before was read.
func unlessChanged(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

func (d deps) removeFinalizer(ctx context.Context, object client.Object, name string) error {
	patch := unlessChanged(object.DeepCopyObject().(client.Object))
	if !controllerutil.RemoveFinalizer(object, name) {
		return nil
	}
	return client.IgnoreNotFound(d.client.Patch(ctx, object, patch))
}

// announce makes an Event of each condition that is news.
func (d deps) announce(object client.Object, before, next []metav1.Condition) {
	for _, condition := range conditions.News(before, next) {
		kind := corev1.EventTypeNormal
		if condition.Status == metav1.ConditionFalse {
			kind = corev1.EventTypeWarning
		}
		d.events.Eventf(object, nil, kind, condition.Reason, condition.Type, "%.1000s", condition.Message)
	}
}
