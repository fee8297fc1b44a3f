package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=views,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=mnemo.dev,resources=views/status,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch

// Each of the two controllers of Views has this many workers, and gives one namespace at most a share of them.
const (
	viewWorkers      = 16
	viewWorkersShare = 4
)

var viewKind = v1alpha1.GroupVersion.WithKind("View")

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	var object metav1.PartialObjectMetadata
	object.SetGroupVersionKind(kind)
	return &object
}

// setupViews adds two controllers, so that erasure never waits behind captures.
// They watch only the metadata of Views and ConfigMaps, so that the manager does not hold their text.
func setupViews(mgr ctrl.Manager, b base) error {
	// Each controller wakes the other. A queue is made on first use, since only a leader ever shuts it down.
	captures := sync.OnceValue(func() queue { return b.newSharedQueue("views", viewWorkersShare, shortBackoff, nil) })
	erasures := sync.OnceValue(func() queue { return b.newSharedQueue("view-erasure", viewWorkersShare, shortBackoff, nil) })
	f := &following{
		clock: b.Clock, views: map[types.NamespacedName]*follower{}, sources: map[sourceKey]sets.Set[string]{},
		wakeEraser: func(key types.NamespacedName, after time.Duration) {
			erasures().AddAfter(ctrl.Request{NamespacedName: key}, after)
		},
	}
	watching := func(name string, q func() queue, headChanged predicate.Predicate, react reaction) *ctrl.Builder {
		configMap := metadataOf(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
		return ctrl.NewControllerManagedBy(mgr).Named(name).
			WithOptions(controller.Options{
				MaxConcurrentReconciles: viewWorkers,
				NewQueue:                func(string, workqueue.TypedRateLimiter[ctrl.Request]) queue { return q() },
			}).
			For(metadataOf(viewKind), builder.WithPredicates(specChanged)).
			Watches(&v1alpha1.Memories{}, react.to(view.Memories), builder.WithPredicates(headChanged)).
			Watches(&v1alpha1.Transcript{}, react.to(view.Transcript), builder.WithPredicates(headChanged)).
			Watches(configMap, react.to(view.ConfigMap), builder.WithPredicates(predicate.ResourceVersionChangedPredicate{}))
	}
	recapture := func(source sourceKey) {
		for _, key := range f.outdatedBy(source) {
			captures().Add(ctrl.Request{NamespacedName: key})
		}
	}
	writer := viewWriter{base: b, followed: f, captures: captures}
	return errors.Join(
		watching("views", captures, contentChanged, recapture).Complete(newViews(writer)),
		watching("view-erasure", erasures, contentDeleted, f.suspectViewsOf).Complete(viewEraser{writer}),
	)
}

// reaction is what a controller does about a change to a source.
type reaction func(sourceKey)

func (react reaction) to(kind view.Kind) handler.EventHandler {
	changed := func(source client.Object) { react(sourceKey{kind, source.GetNamespace(), source.GetName()}) }
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) { changed(e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) { changed(e.ObjectNew) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) { changed(e.Object) },
	}
}

// An informer that has missed a deletion reports the namesake as an update, so these predicates compare UIDs.
var (
	specChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration()
	}}
	contentChanged = headChangedBy(func(before, after *v1alpha1.State) bool { return before.Sequence != after.Sequence })
	contentDeleted = headChangedBy(view.MayHaveDeleted)
)

// headChangedBy passes a head that comes or goes, and the commits that matter.
func headChangedBy(matters func(before, after *v1alpha1.State) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(v1alpha1.Head).GetState(), e.ObjectNew.(v1alpha1.Head).GetState()
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || e.ObjectNew.GetDeletionTimestamp() != nil ||
			before.Restoring != after.Restoring || matters(before, after)
	}}
}
