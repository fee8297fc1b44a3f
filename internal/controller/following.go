package controller

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

var viewKind = v1alpha1.GroupVersion.WithKind("View")

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	var object metav1.PartialObjectMetadata
	object.SetGroupVersionKind(kind)
	return &object
}

// setupViews watches only the metadata of Views and ConfigMaps, so that the manager does not hold their text.
func setupViews(mgr ctrl.Manager, b base) error {
	f := &following{views: map[types.NamespacedName]*follower{}, sources: map[sourceKey]sets.Set[string]{}}
	return ctrl.NewControllerManagedBy(mgr).Named("views").WithOptions(workers(8)).
		For(metadataOf(viewKind), builder.WithPredicates(specChanged)).
		Watches(&v1alpha1.Memories{}, f.handler(view.Memories), builder.WithPredicates(contentChanged)).
		Watches(&v1alpha1.Transcript{}, f.handler(view.Transcript), builder.WithPredicates(contentChanged)).
		Watches(metadataOf(corev1.SchemeGroupVersion.WithKind("ConfigMap")), f.handler(view.ConfigMap)).
		Complete(views{base: b, followed: f})
}

// An informer that has missed a deletion reports the namesake as an update, so both predicates compare UIDs.
var (
	specChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration()
	}}
	contentChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(v1alpha1.Head).GetState(), e.ObjectNew.(v1alpha1.Head).GetState()
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || e.ObjectNew.GetDeletionTimestamp() != nil ||
			before.Sequence != after.Sequence || before.Restoring != after.Restoring
	}}
)

// following knows which Views follow which sources, and when each may be captured next.
// Every View is reconciled when the manager starts, which fills it.
type following struct {
	mu    sync.Mutex
	views map[types.NamespacedName]*follower
	// sources holds the names of each source's Views.
	sources map[sourceKey]sets.Set[string]
}

type sourceKey struct {
	kind            view.Kind
	namespace, name string
}

type follower struct {
	uid        types.UID
	generation int64
	sources    []sourceKey
	due        time.Time
}

func (f *following) handler(kind view.Kind) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, source client.Object) (requests []ctrl.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		for name := range f.sources[sourceKey{kind, source.GetNamespace(), source.GetName()}] {
			requests = append(requests, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: source.GetNamespace(), Name: name}})
		}
		return requests
	})
}

func (f *following) follow(v *v1alpha1.View) {
	f.mu.Lock()
	defer f.mu.Unlock()
	key, next := client.ObjectKeyFromObject(v), &follower{uid: v.UID, generation: v.Generation}
	f.drop(key)
	for _, source := range v.Spec.Sources {
		target := view.TargetOf(source)
		followed := sourceKey{target.Kind, v.Namespace, target.Name}
		if f.sources[followed] == nil {
			f.sources[followed] = sets.New[string]()
		}
		f.sources[followed].Insert(v.Name)
		next.sources = append(next.sources, followed)
	}
	f.views[key] = next
}

func (f *following) forget(key types.NamespacedName) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop(key)
}

func (f *following) drop(key types.NamespacedName) {
	if old := f.views[key]; old != nil {
		for _, source := range old.sources {
			if f.sources[source].Delete(key.Name).Len() == 0 {
				delete(f.sources, source)
			}
		}
		delete(f.views, key)
	}
}

// rest keeps a View from being captured again before a time.
func (f *following) rest(v metav1.Object, until time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.views[types.NamespacedName{Namespace: v.GetNamespace(), Name: v.GetName()}]; known != nil {
		known.due = until
	}
}

// due is when a View may be captured next. A new spec need not wait.
func (f *following) due(v metav1.Object) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	known := f.views[types.NamespacedName{Namespace: v.GetNamespace(), Name: v.GetName()}]
	if known == nil || known.uid != v.GetUID() || known.generation != v.GetGeneration() {
		return time.Time{}
	}
	return known.due
}
