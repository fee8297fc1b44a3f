package query

import (
	"context"
	"math"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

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
