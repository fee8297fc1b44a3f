package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/google/uuid"
	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// creationOrder lists the items of a Memories in the order of creation. Its Pages are sorted by id instead.
// It has one sorted run for each leaf and never merges them, so a commit replaces only the runs of the leaves
// that it touched. An order never changes, and those of different versions share most of their runs.
type creationOrder []run

// run is the items of one leaf, oldest first.
type run []createdItem

type createdItem struct {
	created int64
	id      uuid.UUID
}

const createdItemBytes = 24

func byCreation(a, b createdItem) int { return cmp.Compare(a.created, b.created) }

func newRun(entries []journal.Entry) (run, error) {
	items := make(run, len(entries))
	for i, entry := range entries {
		item, err := memories.ParseItem(entry)
		if err != nil {
			return nil, err
		}
		id, err := uuid.Parse(item.ID)
		if err != nil {
			return nil, entry.Unreadable(err)
		}
		items[i] = createdItem{item.CreatedSequence, id}
	}
	slices.SortStableFunc(items, byCreation)
	return items, nil
}

// upTo counts the items that were created at a sequence or before it.
func (r run) upTo(sequence int64) int {
	// Most runs lie wholly on one side, since new ids rise with time.
	switch {
	case len(r) == 0 || r[0].created > sequence:
		return 0
	case r[len(r)-1].created <= sequence:
		return len(r)
	}
	return sort.Search(len(r), func(i int) bool { return r[i].created > sequence })
}

func (o creationOrder) upTo(sequence int64) (count int64) {
	for _, r := range o {
		count += int64(r.upTo(sequence))
	}
	return count
}

// createdAt is the sequence at which the item at a position was created.
// That is the lowest sequence up to which more than position items were created.
func (o creationOrder) createdAt(position int64) int64 {
	var newest int64
	for _, r := range o {
		if len(r) > 0 {
			newest = max(newest, r[len(r)-1].created)
		}
	}
	return int64(sort.Search(int(newest), func(sequence int) bool { return o.upTo(int64(sequence)) > position }))
}

// ids returns the ids at the positions that are at least from and below to.
func (o creationOrder) ids(from, to int64) []string {
	if from >= to {
		return nil
	}
	first, last := o.createdAt(from), o.createdAt(to-1)
	var items []createdItem
	for _, r := range o {
		items = append(items, r[r.upTo(first-1):r.upTo(last)]...)
	}
	slices.SortStableFunc(items, byCreation)
	ids := make([]string, to-from)
	for i := range ids {
		ids[i] = items[i].id.String()
	}
	return ids
}

// orderCache keeps the creationOrder of each Memories, so that only its first use reads all the items.
// An entity of 256 MiB has 2.3 million items at most, whose order takes 54 MiB.
type orderCache struct {
	cache *otter.Cache[types.UID, cachedOrder]
}

// cachedOrder keeps the runs of one Memories from one version to the next.
type cachedOrder struct {
	// lock guards runs. Unlike with a mutex, a caller can give up waiting for it.
	lock  *semaphore.Weighted
	runs  *archive.Summary[run]
	bytes int64 // at its last use
}

func newOrderCache(bytes int64) orderCache {
	return orderCache{otter.Must(&otter.Options[types.UID, cachedOrder]{
		MaximumWeight: uint64(max(bytes, 1)),
		Weigher:       func(_ types.UID, o cachedOrder) uint32 { return uint32(min(o.bytes, math.MaxUint32)) },
	})}
}

// orderBytes is about what the order of a Memories takes: a little when empty, a createdItem for each item,
// and some 200 bytes for each leaf of some 50 KB.
func orderBytes(state *v1alpha1.State) int64 {
	return 512 + createdItemBytes*state.Count + state.Bytes/250
}

// has reports whether the order of a Snapshot's entity is still in the cache, and so counts against its bound.
func (c orderCache) has(snapshot *storage.Snapshot) bool {
	_, found := c.cache.GetEntryQuietly(snapshot.Head.GetUID())
	return found
}

// of returns the order of the items in a Snapshot.
func (c orderCache) of(ctx context.Context, snapshot *storage.Snapshot) (creationOrder, error) {
	uid := snapshot.Head.GetUID()
	cached, _ := c.cache.Compute(uid, func(o cachedOrder, found bool) (cachedOrder, otter.ComputeOp) {
		if !found {
			o = cachedOrder{lock: semaphore.NewWeighted(1), runs: &archive.Summary[run]{Of: newRun}}
		}
		o.bytes = orderBytes(snapshot.State)
		return o, otter.WriteOp
	})
	if err := cached.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer cached.lock.Release(1)
	if cached.runs.Empty() {
		if err := snapshot.Prefetch(ctx); err != nil {
			return nil, err
		}
	}
	runs, err := storage.Summarize(ctx, snapshot, cached.runs, memories.ItemPrefix)
	if err != nil {
		return nil, err
	}
	if count := creationOrder(runs).upTo(math.MaxInt64); count != snapshot.State.Count {
		return nil, refusal.New(v1alpha1.ReasonCorrupt, "",
			"the archive holds %d items, but state.count is %d", count, snapshot.State.Count)
	}
	return runs, nil
}
