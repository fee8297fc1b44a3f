package controller

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=views,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=mnemo.dev,resources=views/status,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch

var viewKind = v1alpha1.GroupVersion.WithKind("View")

func metadataOf(kind schema.GroupVersionKind) *objectMetadata {
	var object objectMetadata
	object.SetGroupVersionKind(kind)
	return &object
}

// setupViews adds two controllers, so that erasure never waits behind captures.
// They watch only the metadata of Views and ConfigMaps, so that the manager does not hold their text.
func setupViews(mgr ctrl.Manager, d deps) error {
	captures := d.newController(mgr, "view-capture", pool{workers: 16, share: 4})
	erasures := d.newController(mgr, "view-erasure", pool{workers: 16, share: 4})
	tracker := &viewTracker{
		clock: d.Clock, wakeCapturer: captures.wake, wakeEraser: erasures.wake,
		views: map[client.ObjectKey]*trackedView{}, sources: map[sourceKey]sets.Set[client.ObjectKey]{},
	}
	watching := func(c wakeable, headChanged predicate.Predicate, react func(client.ObjectKey)) *ctrl.Builder {
		configMap := metadataOf(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
		anyChange := predicate.ResourceVersionChangedPredicate{}
		return c.For(metadataOf(viewKind), builder.WithPredicates(specChanged)).
			Watches(&v1alpha1.Memories{}, tracker.on(view.Memories, react), builder.WithPredicates(headChanged)).
			Watches(&v1alpha1.Transcript{}, tracker.on(view.Transcript, react), builder.WithPredicates(headChanged)).
			Watches(configMap, tracker.on(view.ConfigMap, react), builder.WithPredicates(anyChange))
	}
	writer := viewWriter{d, tracker}
	wasted := workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](viewRetry, 8*viewRetry)
	return errors.Join(
		watching(captures, contentChanged, tracker.recaptureLocked).
			Complete(gated(d.largeReads, viewCapturer{writer, wasted})),
		watching(erasures, contentDeleted, tracker.suspectLocked).Complete(gated(d.largeReads, viewEraser{writer})),
	)
}

// An informer that has missed a deletion reports the namesake as an update, so these predicates compare UIDs.
var (
	specChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld, e.ObjectNew
		return before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration()
	}}
	contentChanged = headChangedBy(view.MayHaveChanged)
	contentDeleted = headChangedBy(func(before, after v1alpha1.Head) bool {
		return view.MayHaveDeleted(before.GetState(), after.GetState())
	})
)

// headChangedBy passes a head that comes or goes, and the commits that matter.
func headChangedBy(matters func(before, after v1alpha1.Head) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(v1alpha1.Head), e.ObjectNew.(v1alpha1.Head)
		return before.GetUID() != after.GetUID() || after.GetDeletionTimestamp() != nil ||
			before.GetState().Restoring != after.GetState().Restoring || matters(before, after)
	}}
}
