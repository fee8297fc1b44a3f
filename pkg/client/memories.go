package client

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// Memories is a handle on one collection, whose metadata has the type M; see [Value].
// It holds no content, and is safe for concurrent use.
type Memories[M any] struct {
	*entity
}

// A Snapshot is a whole collection at one basis.
type Snapshot[M any] struct {
	Basis Basis `json:"basis"`
	// Items are in the order of their creation.
	Items []Item[M] `json:"items"`
}

// OpenMemories returns a handle on a Memories, at the cost of one GET. If there is none, the error is [ErrNotFound].
func OpenMemories[M any](ctx context.Context, c *Client, ref Ref) (*Memories[M], error) {
	e, err := c.open(ctx, v1alpha1.KindMemories, ref)
	if err != nil {
		return nil, err
	}
	return &Memories[M]{e}, nil
}

// EnsureMemories is [OpenMemories] that first creates the Memories with spec, if there is none and ref has no id.
// It leaves the spec of an existing one alone, and is safe to repeat after any error.
func EnsureMemories[M any](ctx context.Context, c *Client, ref Ref, spec v1alpha1.MemoriesSpec) (*Memories[M], error) {
	for i, item := range spec.Items {
		if err := value.CheckName("key", item.Key); err != nil {
			return nil, public(refusal.At("spec.items", i, err))
		}
		if _, err := value.DecodeDeclared(item.Value); err != nil {
			return nil, public(refusal.At("spec.items", i, err))
		}
	}
	e, err := c.ensure(ctx, ref, &v1alpha1.Memories{Spec: spec})
	if err != nil {
		return nil, err
	}
	return &Memories[M]{e}, nil
}

// Read returns the item with this id, without scanning the collection.
// If there is none, the error is [ErrTargetNotFound] and the Item has only its Basis.
func (m *Memories[M]) Read(ctx context.Context, id string) (Item[M], error) {
	if err := naming.CheckID("memoryId", id); err != nil {
		return Item[M]{}, public(err)
	}
	return m.readItem(ctx, id, id)
}

// ReadKey is [Memories.Read] for the item that was created with this key.
func (m *Memories[M]) ReadKey(ctx context.Context, key string) (Item[M], error) {
	if err := value.CheckName("key", key); err != nil {
		return Item[M]{}, public(err)
	}
	return m.readItem(ctx, memories.KeyID(m.id, key), fmt.Sprintf("with key %q", key))
}

func (m *Memories[M]) readItem(ctx context.Context, id, name string) (Item[M], error) {
	return read(ctx, m.entity, func(s *storage.Snapshot) (Item[M], error) {
		stored, found, err := s.Item(ctx, id)
		switch {
		case err != nil:
			return Item[M]{}, err
		case !found:
			err = refusal.New(v1alpha1.ReasonTargetNotFound, "", "no item %s in Memories %q", name, m.ref.Name)
			return Item[M]{Basis: basisOf(s.Head)}, err
		}
		return decodeItem[M](stored, basisOf(s.Head))
	})
}

// Snapshot reads every item.
func (m *Memories[M]) Snapshot(ctx context.Context) (Snapshot[M], error) {
	return read(ctx, m.entity, func(s *storage.Snapshot) (Snapshot[M], error) {
		stored, err := itemsInOrder(ctx, s)
		if err != nil {
			return Snapshot[M]{}, err
		}
		return decodeSnapshot[M](stored, basisOf(s.Head))
	})
}

// A Listing is one page of a collection.
type Listing[M any] struct {
	Basis Basis `json:"basis"`
	// Items are in the order of their creation.
	Items []Item[M] `json:"items"`
	// Total is the number of items in the collection.
	Total int64 `json:"total"`
	// Next is where the page after this one starts, or 0 if there is none.
	Next int64 `json:"next,omitempty"`
}

// List reads a page of at most limit items, and fewer if they pass 1 MiB. The first page starts from 0, and each later
// one from the Next of the page before. Writes between two pages cause neither a gap nor a repeat.
func (m *Memories[M]) List(ctx context.Context, from int64, limit int32) (Listing[M], error) {
	if from < 0 || limit < 1 {
		return Listing[M]{}, invalid("", "a page needs a start of at least 0 and a limit of at least 1")
	}
	return read(ctx, m.entity, func(s *storage.Snapshot) (Listing[M], error) {
		stored, next, err := m.client.capturer.Items(ctx, s, from, int(limit))
		if err != nil {
			return Listing[M]{}, err
		}
		part, err := decodeSnapshot[M](stored, basisOf(s.Head))
		return Listing[M]{Basis: part.Basis, Items: part.Items, Total: s.State.Count, Next: next}, err
	})
}

// Values yields every value at one basis, in the order of creation. An error ends the sequence.
func (m *Memories[M]) Values(ctx context.Context) iter.Seq2[Value[M], error] {
	return func(yield func(Value[M], error) bool) {
		stored, err := read(ctx, m.entity, func(s *storage.Snapshot) ([]memories.Item, error) {
			return itemsInOrder(ctx, s)
		})
		if err != nil {
			yield(Value[M]{}, err)
			return
		}
		for _, each := range stored {
			item, err := decodeItem[M](each, Basis{})
			if closed := m.client.checkOpen(); closed != nil {
				item, err = Item[M]{}, closed
			}
			if !yield(item.Value, err) || err != nil {
				return
			}
		}
	}
}

// Scan calls visit with every item at one basis, in no useful order, and returns that basis. Unlike Snapshot, it keeps
// no item. If the collection is too large for the Client's cache, a delete meanwhile can end it with [ErrBusy].
func (m *Memories[M]) Scan(ctx context.Context, visit func(Item[M])) (Basis, error) {
	s, err := m.prefetched(ctx)
	if err != nil {
		return Basis{}, err
	}
	for stored, err := range s.Items(ctx) {
		if err != nil {
			return Basis{}, public(err)
		}
		item, err := decodeItem[M](stored, basisOf(s.Head))
		if err != nil {
			return Basis{}, err
		}
		visit(item)
	}
	return basisOf(s.Head), nil
}

// itemsInOrder reads every item, and sorts them from the archive's order of ids into that of creation.
func itemsInOrder(ctx context.Context, s *storage.Snapshot) ([]memories.Item, error) {
	if err := s.Prefetch(ctx); err != nil {
		return nil, err
	}
	var items []memories.Item
	for item, err := range s.Items(ctx) {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	slices.SortFunc(items, func(a, b memories.Item) int { return cmp.Compare(a.CreatedSequence, b.CreatedSequence) })
	return items, nil
}
