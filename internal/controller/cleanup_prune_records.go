package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=records,verbs=watch

const (
	// childWatchLife is how long the watch of a namespace outlasts its last use, at least.
	childWatchLife = time.Hour
	byParentOwner  = "parentOwner"
)

// pruneRecords deletes the Records beyond history.limit, except those that a retained one descends from,
// and all that are older than history.ttlSeconds.
func pruneRecords(ctx context.Context, p *pass) error {
	state, settings, subject := p.head.GetState(), p.head.GetSettings(), naming.Subject(p.head)
	folded := journal.ArchivedSequence(state)
	surplus := records.Surplus(p.records.Sequences(), records.Limit(settings), folded)
	if len(surplus) > 0 {
		children, err := p.children.of(ctx, ownerOf(p.head))
		if err != nil {
			return fmt.Errorf("finding the children of Records: %w", err)
		}
		surplus = records.WithoutAncestors(subject, surplus, children, state.Journal)
	}
	for _, sequence := range p.records.Expired(settings, p.Clock.Now()) {
		if sequence <= folded {
			surplus = append(surplus, sequence)
		} else if !p.foldWanted.Swap(true) { // While its commit is in the journal, a Record would be written again.
			p.wakeJournal(p.key, 0)
		}
	}
	if surplus = sets.List(sets.New(surplus...)); len(surplus) == 0 {
		return nil
	}
	objects := make([]objectMetadata, len(surplus))
	for i, sequence := range surplus {
		objects[i].SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Record"))
		objects[i].Namespace, objects[i].Name = p.key.Namespace, naming.RecordName(subject, sequence)
	}
	if err := p.deleteAll(ctx, objects); err != nil {
		return fmt.Errorf("pruning Records: %w", err)
	}
	p.records.Pruned(surplus)
	log.FromContext(ctx).V(1).Info("Pruned Records", "count", len(surplus))
	return nil
}

// recordChildren finds the Records whose parent is a commit's Record, which every prune must know. A list would read
// all of a namespace's Records each time. So it watches the metadata of those few, in the namespaces that are pruning.
type recordChildren struct {
	client metadata.Interface
	clock  clock.PassiveClock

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

func (c *recordChildren) stopUnused(context.Context) {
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
func (c *recordChildren) of(ctx context.Context, entity owner) ([]objectMetadata, error) {
	w, err := c.watch(ctx, entity.namespace)
	if err != nil {
		return nil, err
	}
	if !toolscache.WaitForCacheSync(w.running.Done(), w.informer.HasSynced) {
		return nil, context.Cause(w.running)
	}
	found, err := w.informer.GetIndexer().ByIndex(byParentOwner, entity.label)
	children := make([]objectMetadata, len(found))
	for i, child := range found {
		children[i] = *child.(*objectMetadata)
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
		return []string{child.(*objectMetadata).Labels[v1alpha1.LabelParentOwner]}, nil
	}}
	resource := v1alpha1.GroupVersion.WithResource("records")
	informer := metadatainformer.NewFilteredMetadataInformer(c.client, resource, namespace, 0, indexers,
		func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.LabelParentOwner }).Informer()
	w := &childWatch{informer: informer, lastUsed: c.clock.Now()}
	onError := func(_ *toolscache.Reflector, err error) { w.stop(err) }
	if err := errors.Join(informer.SetTransform(keepParentLabels), informer.SetWatchErrorHandler(onError)); err != nil {
		return nil, err
	}
	w.running, w.stop = context.WithCancelCause(ctx)
	go informer.RunWithContext(w.running)
	c.watches[namespace] = w
	return w, nil
}

// keepParentLabels drops the rest of a Record's metadata, whose size is its writer's choice.
func keepParentLabels(object any) (any, error) {
	child, ok := object.(*objectMetadata)
	if !ok {
		return object, nil
	}
	return &objectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: child.Namespace, Name: child.Name, ResourceVersion: child.ResourceVersion,
		Labels: map[string]string{
			v1alpha1.LabelParentOwner:    child.Labels[v1alpha1.LabelParentOwner],
			v1alpha1.LabelParentSequence: child.Labels[v1alpha1.LabelParentSequence],
		},
	}}, nil
}
