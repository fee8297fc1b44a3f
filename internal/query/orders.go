package query

import (
	"context"
	"math"

	"github.com/maypok86/otter/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// orders caches what gives the order of each Memories, so that only its first use reads all the items.
// An entity of 256 MiB has 2.3 million items at most, whose order takes 54 MiB.
type orders struct {
	cache *otter.Cache[types.UID, weighed]
}

// follower keeps the runs of one Memories from one version to the next.
type follower struct {
	// lock guards runs. A caller can give up waiting for it.
	lock chan struct{}
	runs archive.Summary[run]
}

// weighed is a follower with its size at its last use.
type weighed struct {
	*follower
	bytes int64
}

func newOrders(bytes int64) orders {
	return orders{otter.Must(&otter.Options[types.UID, weighed]{
		MaximumWeight: uint64(max(bytes, 1)),
		Weigher:       func(_ types.UID, w weighed) uint32 { return uint32(min(w.bytes, math.MaxUint32)) },
	})}
}

// orderBytes is about what the order of a Memories takes: a little when empty, a slot for each item,
// and some 200 bytes for each leaf of some 50 KB.
func orderBytes(state *v1alpha1.State) int64 { return 512 + slotBytes*state.Count + state.Bytes/250 }

// of returns the order of the items in a Snapshot.
func (o orders) of(ctx context.Context, snapshot *storage.Snapshot) (order, error) {
	f, _ := o.cache.Compute(snapshot.Head.GetUID(), func(w weighed, found bool) (weighed, otter.ComputeOp) {
		if !found {
			w.follower = &follower{lock: make(chan struct{}, 1), runs: archive.Summary[run]{Of: newRun}}
		}
		w.bytes = orderBytes(snapshot.State)
		return w, otter.WriteOp
	})
	return f.follow(ctx, snapshot)
}

// has reports whether the cache still answers for the memory of a Snapshot's order.
func (o orders) has(snapshot *storage.Snapshot) bool {
	_, found := o.cache.GetEntryQuietly(snapshot.Head.GetUID())
	return found
}

func (f *follower) follow(ctx context.Context, snapshot *storage.Snapshot) (order, error) {
	select {
	case f.lock <- struct{}{}:
		defer func() { <-f.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if f.runs.Empty() {
		if err := snapshot.Prefetch(ctx); err != nil {
			return nil, err
		}
	}
	runs, err := storage.Summarize(ctx, snapshot, &f.runs, memories.ItemPrefix)
	if err != nil {
		return nil, err
	}
	if count := order(runs).len(); count != snapshot.State.Count {
		return nil, refusal.New(v1alpha1.ReasonCorrupt, "",
			"the archive holds %d items, but state.count is %d", count, snapshot.State.Count)
	}
	return runs, nil
}
