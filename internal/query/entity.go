package query

import (
	"context"
	"encoding/json"
	"iter"
	"strconv"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// entity is what the sources for Memories and Transcripts share. It lives for one read,
// and holds that read's context because the core, which calls it, has none.
type entity struct {
	ctx      context.Context
	capturer *Capturer
	snapshot *storage.Snapshot
}

func (c *Capturer) openEntity(ctx context.Context, ref storage.Ref) (view.Source, error) {
	head, err := c.store.Head(ctx, ref)
	if err != nil || head.GetDeletionTimestamp() != nil {
		return nil, err
	}
	if err := journal.CheckUsable(head.GetState()); err != nil {
		return nil, err
	}
	if err := c.holdHead(head); err != nil {
		return nil, err
	}
	e := entity{ctx: ctx, capturer: c, snapshot: c.store.Snapshot(head).Paced(c.turn.Pace)}
	if ref.Kind == v1alpha1.KindMemories {
		return &collection{entity: e}, nil
	}
	return conversation{e}, nil
}

// holdHead counts a head twice, since its Snapshot keeps the journal in a second form.
func (c *Capturer) holdHead(head v1alpha1.Head) error {
	if c.turn == nil {
		return nil
	}
	encoded, err := json.Marshal(head)
	if err != nil {
		return err
	}
	return c.turn.Hold(2 * int64(len(encoded)))
}

func (e entity) Identity() (string, int64) { return e.snapshot.State.ID, e.snapshot.State.Sequence }

func (e entity) Len() (int64, error) { return e.snapshot.State.Count, nil }

// pace comes before each read, since one that the journal answers uses no Page.
func (e entity) pace() error { return e.capturer.turn.Pace(e.ctx) }

// required is the result of a read that must find its item.
func (e entity) required(item view.Item, found bool, err error) (view.Item, error) {
	if err == nil && !found {
		err = refusal.New(v1alpha1.ReasonCorrupt, "",
			"the archive of %s %q lacks an entry that it lists; restore it from a backup",
			e.snapshot.Head.EntityKind(), e.snapshot.Head.GetName())
	}
	return item, err
}

// conversation is a Transcript as a source.
type conversation struct{ entity }

func (c conversation) SegmentStart() int64 { return c.snapshot.State.SegmentStart }

func (c conversation) Messages(from, to int64) iter.Seq2[transcript.Message, error] {
	if err := c.pace(); err != nil {
		return failing[transcript.Message](err)
	}
	return c.snapshot.Messages(c.ctx, from, to)
}

func (c conversation) IDs(from, to int64) (ids []string, _ error) {
	for index := from; index < to; index++ {
		ids = append(ids, strconv.FormatInt(index, 10))
	}
	return ids, nil
}

func (c conversation) IDOf(key string) string { return key }

func (c conversation) Get(id string) (view.Item, error) { return c.required(c.Read(id)) }

func (c conversation) Read(key string) (view.Item, bool, error) {
	index, ok := view.MessageIndex(key)
	if !ok || index >= c.snapshot.State.Count {
		return view.Item{}, false, nil
	}
	for m, err := range c.Messages(index, index+1) {
		return view.MessageItem(m), err == nil, err
	}
	return view.Item{}, false, nil
}

// collection is a Memories as a source.
type collection struct {
	entity
	// order is nil until a position is asked for.
	order order
	// holdsOrder means that the order has left the cache, and counts against the capture's memory instead.
	holdsOrder bool
}

func (c *collection) IDOf(key string) string { return memories.KeyID(c.snapshot.State.ID, key) }

func (c *collection) Get(id string) (view.Item, error) { return c.required(c.byID(id)) }

func (c *collection) Read(key string) (view.Item, bool, error) {
	item, found, err := c.byID(c.IDOf(key))
	if found || err != nil || naming.CheckID("", key) != nil {
		return item, found, err
	}
	return c.byID(key)
}

func (c *collection) byID(id string) (view.Item, bool, error) {
	if err := c.pace(); err != nil {
		return view.Item{}, false, err
	}
	item, found, err := c.snapshot.Item(c.ctx, id)
	return view.MemoryItem(item), found, err
}

func (c *collection) IDs(from, to int64) ([]string, error) {
	if err := c.loadOrder(); err != nil {
		return nil, err
	}
	return c.order.ids(from, to), nil
}

func (c *collection) loadOrder() (err error) {
	if c.order == nil {
		if c.order, err = c.capturer.orders.of(c.ctx, c.snapshot); err != nil {
			return err
		}
	}
	if !c.holdsOrder && !c.capturer.orders.has(c.snapshot) {
		c.holdsOrder = true
		return c.capturer.turn.Hold(orderBytes(c.snapshot.State))
	}
	return c.pace()
}

// failing yields nothing but an error.
func failing[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		yield(none, err)
	}
}
