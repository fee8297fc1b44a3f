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

func (c *Capturer) openEntity(ctx context.Context, kind v1alpha1.EntityKind, ns, name string) (view.Source, error) {
	head, err := c.store.Head(ctx, storage.Ref{Kind: kind, Namespace: ns, Name: name})
	if err != nil || head.GetDeletionTimestamp() != nil {
		return nil, err
	}
	if err := journal.CheckUsable(head.GetState()); err != nil {
		return nil, err
	}
	if err := c.holdHead(head); err != nil {
		return nil, err
	}
	return c.entityOf(ctx, head).source(), nil
}

func (c *Capturer) entityOf(ctx context.Context, head v1alpha1.Head) entity {
	return entity{ctx: ctx, capturer: c, snapshot: c.store.Snapshot(head).Paced(c.turn.Pace)}
}

func (e entity) source() view.Source {
	if e.snapshot.Head.EntityKind() == v1alpha1.KindMemories {
		return &memoriesSource{entity: e}
	}
	return transcriptSource{e}
}

// holdHead counts a head against the capture's memory. It counts twice, since its Snapshot copies the journal.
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

// pace is called before each read. The Snapshot paces only the reads of Pages, and the journal may answer without any.
func (e entity) pace() error { return e.capturer.turn.Pace(e.ctx) }

// required passes on the result of a read that must find its item, and calls a missing one Corrupt.
func (e entity) required(item view.Item, found bool, err error) (view.Item, error) {
	if err == nil && !found {
		err = refusal.New(v1alpha1.ReasonCorrupt, "",
			"the archive of %s %q lacks an entry that it lists; restore it from a backup",
			e.snapshot.Head.EntityKind(), e.snapshot.Head.GetName())
	}
	return item, err
}

// transcriptSource is a Transcript as a source.
type transcriptSource struct{ entity }

func (t transcriptSource) SegmentStart() int64 { return t.snapshot.State.SegmentStart }

func (t transcriptSource) Messages(from, to int64) iter.Seq2[transcript.Message, error] {
	if err := t.pace(); err != nil {
		return failing[transcript.Message](err)
	}
	return t.snapshot.Messages(t.ctx, from, to)
}

func (t transcriptSource) IDs(from, to int64) (ids []string, _ error) {
	if !t.snapshot.HasGaps() {
		for index := from; index < to; index++ {
			ids = append(ids, strconv.FormatInt(index, 10))
		}
		return ids, nil
	}
	for m, err := range t.Messages(from, to) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, strconv.FormatInt(m.Index, 10))
	}
	return ids, nil
}

func (t transcriptSource) End(below int64) (int64, error) {
	if !t.snapshot.HasGaps() {
		return below, nil
	}
	for m, err := range t.snapshot.MessagesBackward(t.ctx, 0, below) {
		return m.Index + 1, err
	}
	return 0, nil
}

func (t transcriptSource) Retracted() (int64, error) {
	unfolded, _, err := t.snapshot.Retracting(t.ctx)
	return t.snapshot.State.Retracted + unfolded, err
}

func (t transcriptSource) IDOf(key string) string { return key }

func (t transcriptSource) Get(id string) (view.Item, error) { return t.required(t.Read(id)) }

func (t transcriptSource) Read(key string) (view.Item, bool, error) {
	index, ok := view.MessageIndex(key)
	if !ok || index >= t.snapshot.State.Count {
		return view.Item{}, false, nil
	}
	for message, err := range t.Messages(index, index+1) {
		return view.MessageItem(message), err == nil, err
	}
	return view.Item{}, false, nil
}

// memoriesSource is a Memories as a source.
type memoriesSource struct {
	entity
	// order is nil until a position is asked for.
	order creationOrder
	// holdsOrder means that the order has left the cache, and counts against the capture's memory instead.
	holdsOrder bool
}

func (m *memoriesSource) IDOf(key string) string { return memories.KeyID(m.snapshot.State.ID, key) }

func (m *memoriesSource) Get(id string) (view.Item, error) { return m.required(m.byID(id)) }

// Read takes an item's key or, if no item has that key, its id.
func (m *memoriesSource) Read(key string) (view.Item, bool, error) {
	item, found, err := m.byID(m.IDOf(key))
	if found || err != nil || naming.CheckID("", key) != nil {
		return item, found, err
	}
	return m.byID(key)
}

func (m *memoriesSource) byID(id string) (view.Item, bool, error) {
	if err := m.pace(); err != nil {
		return view.Item{}, false, err
	}
	item, found, err := m.snapshot.Item(m.ctx, id)
	return view.MemoryItem(item), found, err
}

func (m *memoriesSource) IDs(from, to int64) ([]string, error) {
	if err := m.loadOrder(); err != nil {
		return nil, err
	}
	return m.order.ids(from, to), nil
}

func (m *memoriesSource) loadOrder() (err error) {
	if m.order == nil {
		if m.order, err = m.capturer.orders.of(m.ctx, m.snapshot); err != nil {
			return err
		}
	}
	if !m.holdsOrder && !m.capturer.orders.has(m.snapshot) {
		m.holdsOrder = true
		return m.capturer.turn.Hold(orderBytes(m.snapshot.State))
	}
	return m.pace()
}

// failing yields nothing but an error.
func failing[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		yield(none, err)
	}
}
