package writes

import (
	"context"
	"errors"
	"time"

	"github.com/maypok86/otter/v2"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

const (
	rememberedBytes = 16 << 20
	// rememberedFor covers the fold that follows a minute after an entity's last commit.
	rememberedFor = 90 * time.Second
)

// An Admitter runs the webhook's own code on a stored head and some requests, and returns the head to be stored.
type Admitter func(ctx context.Context, ref storage.Ref, stored []byte, requests []v1alpha1.Request) ([]byte, error)

// A shortcut lets the manager write without the API server calling it back. It remembers the head that its last write
// returned, admits the next requests on that in its own process, and stores the result if the resourceVersion is still
// the same. That compare-and-swap is the commit, as it is for a patch.
//
// The remembered head may be stale, and only a write that was stored shows that it was not. So the shortcut never
// refuses anything. It steps aside, and an ordinary patch decides.
type shortcut struct {
	store     *storage.Store
	admit     Admitter
	informers client.Reader
	heads     *otter.Cache[storage.Ref, storage.Stored]
}

// NewManagerQueue is NewQueue with the shortcut.
func NewManagerQueue(store *storage.Store, admit Admitter, informers client.Reader) *Queue {
	q := NewQueue(store)
	q.shortcut = &shortcut{store, admit, informers, otter.Must(&otter.Options[storage.Ref, storage.Stored]{
		MaximumWeight:    rememberedBytes,
		Weigher:          func(_ storage.Ref, s storage.Stored) uint32 { return uint32(2 * len(s.JSON)) },
		ExpiryCalculator: otter.ExpiryWriting[storage.Ref, storage.Stored](rememberedFor),
	})}
	return q
}

// remember leaves out a head that has managedFields. The API server would make the manager an owner of its state,
// which marks a restored head and conflicts with server-side apply. Only the webhook can take that back.
func (s *shortcut) remember(stored storage.Stored) {
	if len(stored.Head.GetManagedFields()) == 0 {
		s.heads.Set(storage.RefOf(stored.Head), stored)
	}
}

// try returns the head after the requests, or ErrUncertain. If it returns neither, it has stored nothing.
func (s *shortcut) try(ctx context.Context, ref storage.Ref, requests []v1alpha1.Request) (v1alpha1.Head, error) {
	last, found := s.heads.Invalidate(ref)
	if !found || s.isOutdated(ctx, ref, last.Head) {
		return nil, nil
	}
	admitted, err := s.admit(ctx, ref, last.JSON, requests)
	if err != nil {
		return nil, nil
	}
	stored, err := Once(ctx, func(ctx context.Context) (storage.Stored, error) {
		return s.store.Replace(ctx, ref, admitted)
	})
	switch {
	case errors.Is(err, ErrUncertain):
		return nil, err
	case err != nil:
		return nil, nil
	}
	s.remember(stored)
	return stored.Head, nil
}

// isOutdated reports whether the informer has seen a later version, so that a try would be wasted.
func (s *shortcut) isOutdated(ctx context.Context, ref storage.Ref, last v1alpha1.Head) bool {
	seen, key := storage.NewHead(ref.Kind), types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
	if s.informers.Get(ctx, key, seen, client.UnsafeDisableDeepCopy) != nil {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(seen.GetResourceVersion(), last.GetResourceVersion())
	return err == nil && order > 0
}
