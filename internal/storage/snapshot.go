package storage

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// Snapshot is an entity's content at one version of its head: the archive with the journal laid over it.
// It is safe for concurrent use. Once the head has moved on, a read may fail with journal.ErrSuperseded.
type Snapshot struct {
	// Head and its State must not be changed.
	Head  v1alpha1.Head
	State *v1alpha1.State

	store  *Store
	tree   archive.Tree
	recent func() ([]journal.Entry, error)
}

// Snapshot reads nothing yet.
func (s *Store) Snapshot(head v1alpha1.Head) *Snapshot { return s.snapshot(head, s.cached) }

// UncachedSnapshot fetches every Page that it needs, to see what is really stored.
func (s *Store) UncachedSnapshot(head v1alpha1.Head) *Snapshot { return s.snapshot(head, s.fetch) }

func (s *Store) snapshot(head v1alpha1.Head, fetch fetcher) *Snapshot {
	state := head.GetState()
	return &Snapshot{Head: head, State: state, store: s, tree: s.tree(head, fetch), recent: sync.OnceValues(func() ([]journal.Entry, error) {
		updates, err := entries(state.Journal)
		return journal.Latest(updates), err
	})}
}

// entries is everything that commits change in an archive.
func entries(commits []v1alpha1.Commit) ([]journal.Entry, error) {
	items, err := memories.Entries(commits)
	if err != nil {
		return nil, err
	}
	messages, err := transcript.Entries(commits)
	return slices.Concat(items, messages, journal.ReceiptEntries(commits)), err
}

// Read calls read with a current Snapshot, and again with a newer one if that is superseded.
func (s *Store) Read(ctx context.Context, ref Ref, read func(*Snapshot) error) error {
	return journal.Reread(func() error {
		head, err := s.Head(ctx, ref)
		if err != nil {
			return err
		}
		if err := journal.CheckUsable(head.GetState()); err != nil {
			return err
		}
		return read(s.Snapshot(head))
	})
}

// Paced returns a Snapshot of the same content that calls pace before it uses a Page, cached or not.
// Pace may wait, and its error ends the read.
func (s *Snapshot) Paced(pace func(context.Context) error) *Snapshot {
	paced := *s
	paced.tree.Load = func(ctx context.Context, name string) (*archive.Node, error) {
		if err := pace(ctx); err != nil {
			return nil, err
		}
		return s.tree.Load(ctx, name)
	}
	return &paced
}

// Archive is the Snapshot without its journal.
func (s *Snapshot) Archive() archive.Tree { return s.tree }

// Prefetch loads the whole archive into the cache, if it fits. A long read that follows is then
// quick, and cannot be cut short by the sweep after a delete.
func (s *Snapshot) Prefetch(ctx context.Context) error {
	if s.State.Bytes > s.store.cacheBytes*2/3 {
		return nil
	}
	return s.LoadAll(ctx)
}

// LoadAll reads every Page of the archive, and so checks its digest.
func (s *Snapshot) LoadAll(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallelism)
	for name, err := range s.tree.Pages(ctx) {
		group.Go(func() error {
			if err != nil {
				return err
			}
			_, err := s.tree.Load(ctx, name)
			return err
		})
	}
	return group.Wait()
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

// Receipts yields every receipt, in the order of their archive keys.
func (s *Snapshot) Receipts(ctx context.Context) iter.Seq2[journal.StoredReceipt, error] {
	return scanPrefix(ctx, s, journal.ReceiptPrefix, func(entry journal.Entry) (journal.StoredReceipt, error) {
		return journal.ParseReceipt(s.State.ID, entry)
	})
}

// Item looks up one item of a Memories.
func (s *Snapshot) Item(ctx context.Context, id string) (memories.Item, bool, error) {
	recent, err := s.recent()
	if err != nil {
		return memories.Item{}, false, err
	}
	var entry journal.Entry
	key := memories.ItemPrefix + id
	if at, found := slices.BinarySearchFunc(recent, key, func(e journal.Entry, key string) int { return strings.Compare(e.Key, key) }); found {
		entry = recent[at]
	} else {
		entry, _, err = s.tree.Get(ctx, key)
	}
	if entry.Value == "" {
		return memories.Item{}, false, err
	}
	item, err := memories.ParseItem(entry)
	return item, err == nil, err
}

// Items yields every item of a Memories in the order of their ids. CreatedSequence gives the order of creation.
func (s *Snapshot) Items(ctx context.Context) iter.Seq2[memories.Item, error] {
	return scanPrefix(ctx, s, memories.ItemPrefix, memories.ParseItem)
}

// Messages yields those messages of a Transcript whose indexes are at least from and below to.
func (s *Snapshot) Messages(ctx context.Context, from, to int64) iter.Seq2[transcript.Message, error] {
	key := func(index int64) string { return transcript.MessageKey(min(max(index, 0), s.State.Count)) }
	return scan(ctx, s, key(from), key(to), transcript.ParseMessage)
}

// SegmentStarts yields the first index of each segment of a Transcript but the first, in order.
func (s *Snapshot) SegmentStarts(ctx context.Context) iter.Seq2[int64, error] {
	return scanPrefix(ctx, s, transcript.SegmentPrefix, transcript.ParseSegment)
}

func scanPrefix[T any](ctx context.Context, s *Snapshot, prefix string, parse func(journal.Entry) (T, error)) iter.Seq2[T, error] {
	return scan(ctx, s, prefix, prefix+"~", parse)
}

func scan[T any](ctx context.Context, s *Snapshot, from, to string, parse func(journal.Entry) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var parsed T
		recent, err := s.recent()
		if err != nil {
			yield(parsed, err)
			return
		}
		for entry, err := range s.tree.Scan(ctx, from, to, recent) {
			if err == nil {
				parsed, err = parse(entry)
			}
			if !yield(parsed, err) || err != nil {
				return
			}
		}
	}
}
