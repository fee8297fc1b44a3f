package dataapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

const defaultPage, maxPage = 100, 1000

type itemsQuery struct {
	Key      string `query:"key" description:"Read just the item with this key."`
	ID       string `query:"id" description:"Read just the item with this id."`
	Limit    *int32 `query:"limit" minimum:"1" maximum:"1000" description:"The most items on a page; 100 by default."`
	Continue string `query:"continue" description:"The continue of the page before."`
}

func getItems(c *call, q itemsQuery) (shape.Items, error) {
	one, limit := q.Key != "" || q.ID != "", *cmp.Or(q.Limit, new(int32(defaultPage)))
	switch {
	case q.Key != "" && q.ID != "", one && (q.Limit != nil || q.Continue != ""):
		return shape.Items{}, refusal.Invalid("", "give key, or id, or limit and continue")
	case limit < 1 || limit > maxPage:
		return shape.Items{}, refusal.Invalid("limit", "must be from 1 to %d", maxPage)
	}
	ref := c.entity()
	from, err := parseContinue(q.Continue, &ref)
	if err == nil {
		err = c.awaitTurn()
	}
	if err != nil {
		return shape.Items{}, err
	}
	m, err := client.OpenMemories[json.RawMessage](c.ctx, c.client(), ref)
	if err != nil {
		return shape.Items{}, err
	}
	if one {
		item, err := edit.ItemRef{ID: q.ID, Key: q.Key}.Read(c.ctx, m)
		return shape.Items{Basis: display.BasisOf(item.Basis), Items: display.ItemsOf(item)}, err
	}
	part, err := m.List(c.ctx, from, limit)
	page := shape.Items{Basis: display.BasisOf(part.Basis), Items: display.ItemsOf(part.Items...)}
	if part.Next != 0 {
		page.Continue = fmt.Sprintf("%s.%d", part.Basis.ID, part.Next)
	}
	return page, err
}

// parseContinue returns where a page starts. It pins ref to the entity of the page before, and so refuses a namesake.
func parseContinue(token string, ref *client.Ref) (int64, error) {
	if token == "" {
		return 0, nil
	}
	id, number, _ := strings.Cut(token, ".")
	from, err := strconv.ParseInt(number, 10, 64)
	if err != nil || from < 0 || naming.CheckID("", id) != nil {
		return 0, refusal.Invalid("continue", "must be that of an earlier page; leave it out to start again")
	}
	ref.ID = id
	return from, nil
}

type messagesQuery struct {
	Last  *int64 `query:"last" minimum:"0" description:"Read this many messages from the end."`
	Start *int64 `query:"start" minimum:"0" description:"The first index to read; 0 by default."`
	Count *int64 `query:"count" minimum:"0" description:"How many indexes to read; all by default."`
}

func getMessages(c *call, q messagesQuery) (shape.Messages, error) {
	wanted, err := q.find(c)
	if err != nil {
		return shape.Messages{}, err
	}
	page, size := shape.Messages{Basis: display.BasisOf(wanted.Basis()), Messages: []shape.Message{}}, 0
	for m, err := range wanted.Messages(c.ctx) {
		if err != nil {
			return shape.Messages{}, err
		}
		if len(page.Messages) == maxPage || size >= query.PageBytes {
			page.Rest = &v1alpha1.Range{Start: m.Ref.Index, Count: wanted.Ref().End() - m.Ref.Index}
			break
		}
		page.Messages = append(page.Messages, display.MessageOf(m))
		size += len(m.Message.Content) + len(m.Message.JSON) + len(m.Message.Metadata)
	}
	return page, nil
}

// find returns the messages that the query asks for, as far as they exist.
func (q messagesQuery) find(c *call) (*client.Range, error) {
	given := func(number *int64, otherwise int64) int64 { return *cmp.Or(number, &otherwise) }
	switch {
	case q.Last != nil && (q.Start != nil || q.Count != nil):
		return nil, refusal.Invalid("", "give last, or start and count")
	case min(given(q.Last, 0), given(q.Start, 0), given(q.Count, 0)) < 0:
		return nil, refusal.Invalid("", "last, start and count must not be negative")
	}
	if err := c.awaitTurn(); err != nil {
		return nil, err
	}
	t, err := client.OpenTranscript(c.ctx, c.client(), c.entity())
	if err != nil {
		return nil, err
	}
	all, err := t.Snapshot(c.ctx)
	if err != nil {
		return nil, err
	}
	if q.Last != nil {
		return all.Latest(c.ctx, *q.Last)
	}
	end := all.Ref().End()
	start := min(given(q.Start, 0), end)
	return all.Narrow(start, min(given(q.Count, end), end-start))
}

type receiptQuery struct {
	ContextID string `query:"contextId" required:"true" description:"The operation's contextId."`
	Position  string `query:"position" required:"true" description:"The operation's position."`
}

func getReceipt(c *call, q receiptQuery) (v1alpha1.Receipt, error) {
	op := v1alpha1.Operation{ContextID: q.ContextID, Position: q.Position}
	if err := journal.CheckOperation(op); err != nil {
		return v1alpha1.Receipt{}, err
	}
	if err := c.awaitTurn(); err != nil {
		return v1alpha1.Receipt{}, err
	}
	e, err := edit.Open(c.ctx, c.client(), c.ref.Kind, c.entity(), false)
	if err != nil {
		return v1alpha1.Receipt{}, err
	}
	receipt, found, err := e.Receipt(c.ctx, op)
	if err == nil && !found {
		err = refusal.New(v1alpha1.ReasonTargetNotFound, "", "%q at %q has no receipt; a request that is on its way "+
			"may still store one, and only sending it again settles that", op.ContextID, op.Position)
	}
	return receipt, err
}
