package feed

import (
	"context"
	"sync"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// backlog is how many versions wait for a feed. One that is further behind loses the oldest, and reads Records instead.
const backlog = 16

// A Version is a head as the informer showed it, which must not be changed.
type Version struct {
	Head v1alpha1.Head
	// Gone means that the head has been removed.
	Gone bool
}

// A Hub hands the versions that the manager's informers see to the feeds of their heads.
// So a feed costs the API server no watch, and all feeds of a head share one copy of it.
type Hub struct {
	informers cache.Informers
	stopped   chan struct{}

	mu    sync.Mutex
	feeds map[storage.Ref]map[chan Version]struct{}
}

// NewHub returns a Hub, which hands out nothing until it is started.
func NewHub(informers cache.Informers) *Hub {
	return &Hub{informers: informers, stopped: make(chan struct{}), feeds: map[storage.Ref]map[chan Version]struct{}{}}
}

// Start follows the informers until the context ends.
func (h *Hub) Start(ctx context.Context) error {
	defer close(h.stopped)
	handler := toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { h.publish(object, false) },
		UpdateFunc: func(_, object any) { h.publish(object, false) },
		DeleteFunc: func(object any) { h.publish(object, true) },
	}
	for _, kind := range []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript} {
		informer, err := h.informers.GetInformer(ctx, storage.NewHead(kind), cache.BlockUntilSynced(false))
		if err == nil {
			_, err = informer.AddEventHandler(handler)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

// NeedLeaderElection is false because every replica serves feeds.
func (*Hub) NeedLeaderElection() bool { return false }

// Stopped is closed when the manager is stopping, and feeds must end.
func (h *Hub) Stopped() <-chan struct{} { return h.stopped }

// Subscribe returns the versions of a head from now on, until unsubscribe is called. The newest is never lost.
func (h *Hub) Subscribe(ref storage.Ref) (_ <-chan Version, unsubscribe func()) {
	versions := make(chan Version, backlog)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.feeds[ref] == nil {
		h.feeds[ref] = map[chan Version]struct{}{}
	}
	h.feeds[ref][versions] = struct{}{}
	return versions, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if delete(h.feeds[ref], versions); len(h.feeds[ref]) == 0 {
			delete(h.feeds, ref)
		}
	}
}

// publish never waits for a feed.
func (h *Hub) publish(object any, gone bool) {
	if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	head, ok := object.(v1alpha1.Head)
	if !ok {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for versions := range h.feeds[storage.RefOf(head)] {
		if len(versions) == backlog {
			select {
			case <-versions:
			default: // The feed has just taken it.
			}
		}
		versions <- Version{head, gone}
	}
}
