package capture

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/maypok86/otter/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/archive"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// What an order takes when empty, and for each item.
const orderBytes, slotBytes = 512, 160

// order lists the ids of a Memories in the order of creation, which its Pages, sorted by id, do not give.
// It follows commits, so only its first use scans the collection.
type order struct {
	// turn is a lock that a caller can give up waiting for.
	turn    chan struct{}
	outline archive.Outline
	created map[string]int64
	slots   []slot
	// untidy means that slots is unsorted, or holds items that are gone.
	untidy bool
}

type slot struct {
	created int64
	id      string
}

// weighed is an order with the number of items at its last use.
type weighed struct {
	*order
	count int64
}

func newOrders(bytes int64) *otter.Cache[types.UID, weighed] {
	return otter.Must(&otter.Options[types.UID, weighed]{
		MaximumWeight: uint64(max(bytes, 1)),
		Weigher:       func(_ types.UID, w weighed) uint32 { return uint32(min(orderBytes+slotBytes*w.count, math.MaxUint32)) },
	})
}

func (c *Capturer) orderOf(snapshot *store.Snapshot) *order {
	w, _ := c.orders.Compute(snapshot.Head.GetUID(), func(w weighed, found bool) (weighed, otter.ComputeOp) {
		if !found {
			w.order = &order{turn: make(chan struct{}, 1), created: map[string]int64{}}
		}
		w.count = snapshot.State.Count
		return w, otter.WriteOp
	})
	return w.order
}

// ids returns the ids at the positions from from and below to, as they are in a Snapshot.
func (o *order) ids(ctx context.Context, snapshot *store.Snapshot, from, to int64) (ids []string, err error) {
	select {
	case o.turn <- struct{}{}:
		defer func() { <-o.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if len(o.slots) == 0 {
		if err := snapshot.Prefetch(ctx); err != nil {
			return nil, err
		}
	}
	if o.outline, err = snapshot.Diff(ctx, o.outline, memories.ItemPrefix, o.apply); err != nil {
		return nil, err
	}
	o.tidy()
	if int64(len(o.slots)) != snapshot.State.Count {
		return nil, refusal.New(v1alpha1.ReasonCorrupt, "", "the archive holds %d items, but state.count is %d", len(o.slots), snapshot.State.Count)
	}
	for _, s := range o.slots[from:to] {
		ids = append(ids, s.id)
	}
	return ids, nil
}

// apply is safe to repeat after it has failed halfway.
func (o *order) apply(changes []journal.Entry) error {
	for _, entry := range changes {
		id := strings.TrimPrefix(entry.Key, memories.ItemPrefix)
		if entry.Value == "" {
			delete(o.created, id)
			o.untidy = true
			continue
		}
		item, err := memories.ParseItem(entry)
		if err != nil {
			return err
		}
		if before, known := o.created[id]; before != item.CreatedSequence {
			o.untidy = o.untidy || known || len(o.slots) > 0 && o.slots[len(o.slots)-1].created > item.CreatedSequence
			o.created[id], o.slots = item.CreatedSequence, append(o.slots, slot{item.CreatedSequence, id})
		}
	}
	return nil
}

func (o *order) tidy() {
	if o.untidy {
		o.slots = slices.DeleteFunc(o.slots, func(s slot) bool { return o.created[s.id] != s.created })
		slices.SortFunc(o.slots, func(a, b slot) int { return cmp.Compare(a.created, b.created) })
		o.slots, o.untidy = slices.Compact(o.slots), false
	}
}
