package controller

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=records,verbs=watch

const (
	// childWatchLife is how long the watch of a namespace outlasts its last use, at least.
	childWatchLife = time.Hour
	byParentOwner  = "parentOwner"
)

// recordChildren finds the Records whose parent is a commit's Record, which every prune must know. A list would
// read all of a namespace's Records each time, so it watches the names of those few, in namespaces that are pruning.
type recordChildren struct {
	client metadata.Interface
	clock  clock.WithTicker

	mu      sync.Mutex
	watches map[string]*childWatch
}

type childWatch struct {
	informer toolscache.SharedIndexInformer
	// running ends when the watch fails. The prune that waits for it then fails too, and the next starts afresh.
	running  context.Context
	stop     context.CancelCauseFunc
	lastUsed time.Time
}

func newRecordChildren(client metadata.Interface, c clock.WithTicker) *recordChildren {
	return &recordChildren{client: client, clock: c, watches: map[string]*childWatch{}}
}

// Start implements manager.Runnable. It ends the watches that are no longer used.
func (c *recordChildren) Start(ctx context.Context) error {
	ticker := c.clock.NewTicker(childWatchLife)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C():
			c.stopUnused()
		}
	}
}

func (c *recordChildren) stopUnused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for namespace, w := range c.watches {
		if c.clock.Since(w.lastUsed) >= childWatchLife {
			w.stop(nil)
			delete(c.watches, namespace)
		}
	}
}

// of lists the children of an entity's Records. A watch that it starts lasts no longer than ctx,
// which for a reconciler is the life of its controller.
func (c *recordChildren) of(ctx context.Context, entity owner) ([]metav1.PartialObjectMetadata, error) {
	w, err := c.watch(ctx, entity.namespace)
	if err != nil {
		return nil, err
	}
	if !toolscache.WaitForCacheSync(w.running.Done(), w.informer.HasSynced) {
		return nil, context.Cause(w.running)
	}
	found, err := w.informer.GetIndexer().ByIndex(byParentOwner, entity.label)
	children := make([]metav1.PartialObjectMetadata, len(found))
	for i, child := range found {
		children[i] = *child.(*metav1.PartialObjectMetadata)
	}
	return children, err
}

func (c *recordChildren) watch(ctx context.Context, namespace string) (*childWatch, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[namespace]; w != nil && w.running.Err() == nil {
		w.lastUsed = c.clock.Now()
		return w, nil
	}
	indexers := toolscache.Indexers{byParentOwner: func(child any) ([]string, error) {
		return []string{child.(*metav1.PartialObjectMetadata).Labels[v1alpha1.LabelParentOwner]}, nil
	}}
	resource := v1alpha1.GroupVersion.WithResource("records")
	informer := metadatainformer.NewFilteredMetadataInformer(c.client, resource, namespace, 0, indexers,
		func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.LabelParentOwner }).Informer()
	if err := informer.SetTransform(keepParentLabels); err != nil {
		return nil, err
	}
	w := &childWatch{informer: informer, lastUsed: c.clock.Now()}
	w.running, w.stop = context.WithCancelCause(ctx)
	if err := informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) { w.stop(err) }); err != nil {
		w.stop(err)
		return nil, err
	}
	go informer.RunWithContext(w.running)
	c.watches[namespace] = w
	return w, nil
}

// keepParentLabels drops the rest of a Record's metadata, whose size is its writer's choice.
func keepParentLabels(object any) (any, error) {
	child, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return object, nil
	}
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: child.Namespace, Name: child.Name, ResourceVersion: child.ResourceVersion,
		Labels: map[string]string{
			v1alpha1.LabelParentOwner:    child.Labels[v1alpha1.LabelParentOwner],
			v1alpha1.LabelParentSequence: child.Labels[v1alpha1.LabelParentSequence],
		},
	}}, nil
}
