package client

import (
	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Commits is a source for a controller's WatchesRawSource. It gives the handler each head of kind's type,
// &v1alpha1.Memories{} or &v1alpha1.Transcript{}, when it appears or goes, when a commit changes
// its content, and when its restore is verified. Folds, status writes and changes of settings wake nobody.
//
// The cache's scheme needs [v1alpha1.AddToScheme], and its user the verbs list and watch on the kind.
func Commits(informers cache.Cache, kind v1alpha1.Head, enqueue handler.EventHandler) source.SyncingSource {
	changed := func(e event.UpdateEvent) bool { return contentVersionOf(e.ObjectOld) != contentVersionOf(e.ObjectNew) }
	return source.Kind[ctrlclient.Object](informers, kind, enqueue, predicate.Funcs{UpdateFunc: changed})
}

// contentVersion changes whenever a read of the entity would give another answer.
type contentVersion struct {
	// uid tells a restored entity from the one it replaced, should the informer have missed the deletion.
	uid                 string
	sequence            int64
	restoring, deleting bool
}

func contentVersionOf(object ctrlclient.Object) contentVersion {
	version := contentVersion{uid: string(object.GetUID()), deleting: object.GetDeletionTimestamp() != nil}
	if head, ok := object.(v1alpha1.Head); ok && head.GetState() != nil {
		version.sequence, version.restoring = head.GetState().Sequence, head.GetState().Restoring
	}
	return version
}
