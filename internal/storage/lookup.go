package storage

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

// recentUpdate looks up what the journal has done to a key.
func (s *Snapshot) recentUpdate(ctx context.Context, key string) (journal.Entry, bool, error) {
	recent, err := s.recent(ctx)
	byKey := func(e journal.Entry, key string) int { return cmp.Compare(e.Key, key) }
	if at, found := slices.BinarySearchFunc(recent, key, byKey); found {
		return recent[at], true, nil
	}
	return journal.Entry{}, false, err
}

// entry looks up a key. It gives no Value if there is none.
func (s *Snapshot) entry(ctx context.Context, key string) (journal.Entry, error) {
	if slices.ContainsFunc(s.tree.Cut, func(span journal.Span) bool { return span.Holds(key) }) {
		return journal.Entry{}, nil
	}
	entry, found, err := s.recentUpdate(ctx, key)
	if !found && err == nil {
		entry, _, err = s.tree.Get(ctx, key)
	}
	return entry, err
}

// Item looks up one item of a Memories.
func (s *Snapshot) Item(ctx context.Context, id string) (memories.Item, bool, error) {
	entry, err := s.entry(ctx, memories.ItemPrefix+id)
	if entry.Value == "" {
		return memories.Item{}, false, err
	}
	item, err := memories.ParseItem(entry)
	return item, err == nil, err
}

// Receipt looks up the receipt of an operation.
func (s *Snapshot) Receipt(ctx context.Context, op v1alpha1.Operation) (journal.StoredReceipt, bool, error) {
	if stored, found := journal.RecentReceipt(s.State, op); found {
		return stored, true, nil
	}
	entry, found, err := s.tree.Get(ctx, journal.ReceiptKey(op))
	if !found {
		return journal.StoredReceipt{}, false, err
	}
	stored, err := journal.ParseReceipt(s.State.ID, entry)
	return stored, err == nil, err
}

// ItemsOf looks up many items, and returns those that exist.
func (s *Snapshot) ItemsOf(ctx context.Context, ids []string) (map[string]memories.Item, error) {
	var held largeValues
	return lookUpItems(ctx, s, ids, func(item memories.Item) (memories.Item, error) {
		return item, held.add(len(item.Value.Content) + len(item.Value.Metadata))
	})
}

// CreationsOf returns the creation sequence of each of the items that exists.
func (s *Snapshot) CreationsOf(ctx context.Context, ids []string) (map[string]int64, error) {
	return lookUpItems(ctx, s, ids, func(item memories.Item) (int64, error) { return item.CreatedSequence, nil })
}

func lookUpItems[V any](
	ctx context.Context, s *Snapshot, ids []string, keep func(memories.Item) (V, error),
) (map[string]V, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	if _, err := s.recent(ctx); err != nil { // or each reader would work it out
		return nil, err
	}
	get := func(ctx context.Context, id string) (kept V, found bool, _ error) {
		item, found, err := s.Item(ctx, id)
		if found {
			kept, err = keep(item)
		}
		return kept, found, err
	}
	return lookUp(ctx, ids, func(id string) string { return id }, get)
}

// largeValues adds up the large values that one write has looked up, all of which it holds at once.
type largeValues struct{ bytes atomic.Int64 }

func (l *largeValues) add(bytes int) error {
	if bytes <= journal.MaxHeadBytes {
		return nil
	}
	return journal.CheckReplacedBytes(l.bytes.Add(int64(bytes)))
}

// ReceiptsOf looks up many receipts, and returns those that exist.
func (s *Snapshot) ReceiptsOf(
	ctx context.Context, operations []v1alpha1.Operation,
) (map[v1alpha1.Operation]journal.StoredReceipt, error) {
	return lookUp(ctx, operations, journal.ReceiptKey, s.Receipt)
}

// lookUp reads several Pages at a time, since a large batch may need one for each name and admission has a deadline.
// Each reader takes a run of neighbouring keys, so that few want the same Page.
func lookUp[K comparable, V any](
	ctx context.Context, names []K, keyOf func(K) string, get func(context.Context, K) (V, bool, error),
) (map[K]V, error) {
	type lookup struct {
		name  K
		key   string
		value V
		found bool
	}
	lookups := make([]lookup, len(names))
	for i, name := range names {
		lookups[i] = lookup{name: name, key: keyOf(name)}
	}
	slices.SortFunc(lookups, func(a, b lookup) int { return cmp.Compare(a.key, b.key) })
	runs := slices.Collect(slices.Chunk(lookups, len(lookups)/parallelism+1))
	err := InParallel(ctx, runs, func(ctx context.Context, run []lookup) (err error) {
		for i := 0; i < len(run) && err == nil; i++ {
			run[i].value, run[i].found, err = get(ctx, run[i].name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	values := make(map[K]V, len(lookups))
	for _, l := range lookups {
		if l.found {
			values[l.name] = l.value
		}
	}
	return values, nil
}
