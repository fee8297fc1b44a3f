package capture

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// entity is what the sources for Memories and Transcripts share. It lives for one read,
// and holds that read's context because the core, which calls it, has none.
type entity struct {
	ctx      context.Context
	capturer *Capturer
	snapshot *store.Snapshot
}

func (c *Capturer) openEntity(ctx context.Context, ref store.Ref) (view.Source, error) {
	head, err := c.store.Head(ctx, ref)
	if err != nil || head.GetDeletionTimestamp() != nil {
		return nil, err
	}
	if err := journal.CheckUsable(head.GetState()); err != nil {
		return nil, err
	}
	e := entity{ctx: ctx, capturer: c, snapshot: c.store.Snapshot(head)}
	if ref.Kind == v1alpha1.KindMemories {
		return &collection{entity: e}, nil
	}
	return conversation{e}, nil
}

func (e entity) Identity() (string, int64) { return e.snapshot.State.ID, e.snapshot.State.Sequence }

func (e entity) Len() (int64, error) { return e.snapshot.State.Count, nil }

// conversation is a Transcript as a source.
type conversation struct{ entity }

func (c conversation) SegmentStart() int64 { return c.snapshot.State.SegmentStart }

func (c conversation) Messages(from, to int64) ([]transcript.Message, error) {
	var messages []transcript.Message
	for m, err := range c.snapshot.Messages(c.ctx, from, to) {
		if err != nil {
			return nil, err
		}
		messages = append(messages, m)
	}
	return messages, c.ctx.Err() // cached Pages alone would never notice a cancellation
}

func (c conversation) Range(from, to int64) ([]view.Item, error) {
	messages, err := c.Messages(from, to)
	items := make([]view.Item, len(messages))
	for i, m := range messages {
		items[i] = view.MessageItem(m)
	}
	return items, err
}

func (c conversation) Read(key string) (view.Item, bool, error) {
	index, ok := view.MessageIndex(key)
	if !ok || index >= c.snapshot.State.Count {
		return view.Item{}, false, nil
	}
	items, err := c.Range(index, index+1)
	if err != nil || len(items) == 0 {
		return view.Item{}, false, err
	}
	return items[0], true, nil
}

func (c conversation) Search(query string, limit int, keep view.Keep) ([]view.Hit, error) {
	return c.search(query, limit, keep, c.Read)
}

// collection is a Memories as a source.
type collection struct {
	entity
	// order is nil until a position is asked for.
	order *order
}

func (c *collection) Read(key string) (view.Item, bool, error) {
	item, found, err := c.byID(memories.KeyID(c.snapshot.State.ID, key))
	if found || err != nil || naming.CheckID("", key) != nil {
		return item, found, err
	}
	return c.byID(key)
}

func (c *collection) byID(id string) (view.Item, bool, error) {
	if err := c.ctx.Err(); err != nil {
		return view.Item{}, false, err
	}
	item, found, err := c.snapshot.Item(c.ctx, id)
	return view.MemoryItem(item), found, err
}

func (c *collection) Range(from, to int64) ([]view.Item, error) {
	if c.order == nil {
		c.order = c.capturer.orderOf(c.snapshot)
	}
	ids, err := c.order.ids(c.ctx, c.snapshot, from, to)
	if err != nil {
		return nil, err
	}
	items := make([]view.Item, len(ids))
	for i, id := range ids {
		if items[i], _, err = c.byID(id); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (c *collection) Search(query string, limit int, keep view.Keep) ([]view.Hit, error) {
	return c.search(query, limit, keep, c.byID)
}
