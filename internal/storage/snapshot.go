package storage

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// Snapshot is an entity's content at one version of its head: the archive with the journal laid over it.
// It is safe for concurrent use. Once the head has moved on, a read may fail with journal.ErrSuperseded.
type Snapshot struct {
	// Head and its State must not be changed.
	Head  v1alpha1.Head
	State *v1alpha1.State

	store *Store
	tree  archive.Tree
	// updates holds the journal as sorted updates to the tree, once a read has needed them.
	updates *atomic.Pointer[[]journal.Entry]
}

// Snapshot returns the content of head. It reads no Page until one is needed.
func (s *Store) Snapshot(head v1alpha1.Head) *Snapshot { return s.snapshot(head, s.cached) }

// UncachedSnapshot fetches every Page that it needs, to see what is really stored.
func (s *Store) UncachedSnapshot(head v1alpha1.Head) *Snapshot { return s.snapshot(head, s.fetch) }

func (s *Store) snapshot(head v1alpha1.Head, fetch fetcher) *Snapshot {
	state := head.GetState()
	tree := s.tree(head, fetch)
	tree.Cut = transcript.Retractions(state.Journal)
	if state.Vectors != nil {
		tree.Cut = append(tree.Cut, vector.Spans(tree.Cut)...)
	}
	return &Snapshot{Head: head, State: state, store: s, tree: tree, updates: new(atomic.Pointer[[]journal.Entry])}
}

// recent returns the journal as sorted updates to the tree.
func (s *Snapshot) recent(ctx context.Context) ([]journal.Entry, error) {
	if known := s.updates.Load(); known != nil {
		return *known, nil
	}
	commits, err := s.Unstaged(ctx, s.State.Journal)
	if err != nil {
		return nil, err
	}
	updates, err := entries(commits)
	if err != nil {
		return nil, err
	}
	if s.State.Vectors != nil { // A vector is content, so it goes with its text.
		updates = append(updates, vector.Erasures(updates)...)
	}
	updates = journal.Latest(updates)
	s.updates.Store(&updates)
	return updates, nil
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

// Pages yields the name of every Page in use, as archive.Tree's Pages does, and the staged one too.
func (s *Snapshot) Pages(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, name := range journal.StagedPages(s.State) {
			if !yield(name, nil) {
				return
			}
		}
		s.tree.Pages(ctx)(yield)
	}
}

// CheckUnused refuses a user's delete of a Page that the entity uses, or may be about to.
func (s *Snapshot) CheckUnused(ctx context.Context, page string) (err error) {
	used := journal.MayComeIntoUse(s.State, page)
	if !used {
		used, err = s.tree.Uses(ctx, page)
	}
	if used {
		return refusal.New(v1alpha1.ReasonForbidden, "",
			"%s %q uses this Page; delete items or the entity instead", s.Head.EntityKind(), s.Head.GetName())
	}
	return err
}

// Prefetch loads the archive into the cache, if it fits, apart from the vectors and the large Pages. A long read that
// follows is then quick, and cannot be cut short by the sweep after a delete.
func (s *Snapshot) Prefetch(ctx context.Context) error {
	if s.State.Bytes > s.store.cacheBytes*2/3 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for name, err := range s.tree.PagesBelow(ctx, vector.Prefix) {
		group.Go(func() error {
			if err != nil || naming.IsLarge(name) {
				return err
			}
			_, err := s.tree.Load(ctx, name)
			return err
		})
	}
	return group.Wait()
}

// Receipts yields every receipt, in the order of their archive keys.
func (s *Snapshot) Receipts(ctx context.Context) iter.Seq2[journal.StoredReceipt, error] {
	parse := func(entry journal.Entry) (journal.StoredReceipt, error) {
		return journal.ParseReceipt(s.State.ID, entry)
	}
	return Scan(ctx, s, journal.ReceiptPrefix, parse)
}

// Items yields every item of a Memories in the order of their ids. CreatedSequence gives the order of creation.
func (s *Snapshot) Items(ctx context.Context) iter.Seq2[memories.Item, error] {
	return s.ItemsFrom(ctx, "")
}

// ItemsFrom is Items without those whose ids are below id, so that a long scan can stop and go on later.
func (s *Snapshot) ItemsFrom(ctx context.Context, id string) iter.Seq2[memories.Item, error] {
	return scan(ctx, s, s.tree.Scan, memories.ItemPrefix+id, memories.ItemPrefix+afterAll, memories.ParseItem)
}

// Expiries yields the expiry of each item that has one, earliest first.
func (s *Snapshot) Expiries(ctx context.Context) iter.Seq2[memories.Expiry, error] {
	return Scan(ctx, s, memories.ExpiryPrefix, memories.ParseExpiry)
}

// afterAll sorts after the rest of any key, so prefix+afterAll ends the range of the keys with that prefix.
const afterAll = "~"

type parser[T any] = func(journal.Entry) (T, error)

func unparsed(entry journal.Entry) (journal.Entry, error) { return entry, nil }

// Scan parses and yields, in key order, the entries of a Snapshot whose keys have a prefix.
func Scan[T any](ctx context.Context, s *Snapshot, prefix string, parse parser[T]) iter.Seq2[T, error] {
	return scan(ctx, s, s.tree.Scan, prefix, prefix+afterAll, parse)
}

// scanner is the Scan or the ScanBackward of a tree.
type scanner = func(ctx context.Context, from, to string, recent []journal.Entry) iter.Seq2[journal.Entry, error]

func scan[T any](ctx context.Context, s *Snapshot, read scanner, from, to string, parse parser[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var parsed T
		recent, err := s.recent(ctx)
		if err != nil {
			yield(parsed, err)
			return
		}
		for entry, err := range read(ctx, from, to, recent) {
			if err == nil {
				parsed, err = parse(entry)
			}
			if !yield(parsed, err) || err != nil {
				return
			}
		}
	}
}

// Diff is archive.Tree's Diff for the entries whose keys have a prefix, the journal's included.
func (s *Snapshot) Diff(
	ctx context.Context, old archive.Outline, prefix string, change func([]journal.Entry) error,
) (archive.Outline, error) {
	recent, err := s.recent(ctx)
	if err != nil {
		return old, err
	}
	return s.tree.Diff(ctx, old, prefix, prefix+afterAll, recent, change)
}

// Summarize is archive.Summary's Update for the entries of a Snapshot whose keys have a prefix, the journal's included.
func Summarize[T any](ctx context.Context, s *Snapshot, summary *archive.Summary[T], prefix string) ([]T, error) {
	recent, err := s.recent(ctx)
	if err != nil {
		return nil, err
	}
	return summary.Update(ctx, s.tree, prefix, prefix+afterAll, recent)
}
