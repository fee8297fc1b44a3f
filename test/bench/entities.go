package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

type change = mnemo.Change[facts]

// historyLimit is the default number of Records. Past it, each commit also costs a delete.
const historyLimit = 200

// collection is a Memories and the ids of its first items.
type collection struct {
	*mnemo.Memories[facts]
	ids  []string
	text *text
}

func (b *bench) newRef(prefix string) mnemo.Ref {
	return mnemo.Ref{Namespace: namespace, Name: b.name(prefix)}
}

func (b *bench) restoreMemories(ctx context.Context, ref mnemo.Ref, items int, receipts bool) (*collection, error) {
	export, ids, err := b.text.memoriesExport(items, receipts)
	if err != nil {
		return nil, err
	}
	if _, err := b.client.Restore(ctx, ref, export); err != nil {
		return nil, err
	}
	m, err := mnemo.OpenMemories[facts](ctx, b.client, ref)
	return &collection{m, ids, b.text}, err
}

// smallMemories has as many receipts as items, and a full history.
func (b *bench) smallMemories(ctx context.Context) (*collection, error) {
	c, err := b.restoreMemories(ctx, b.newRef("small"), smallItems, true)
	if err != nil {
		return nil, err
	}
	return c, b.fillHistory(ctx, c)
}

// appliedMemories is a smallMemories with managedFields, which the API server then updates on each write.
func (b *bench) appliedMemories(ctx context.Context) (*collection, error) {
	c, err := b.smallMemories(ctx)
	if err != nil {
		return nil, err
	}
	name := c.Ref().Name
	const manifest = `{"apiVersion":%q,"kind":"Memories","metadata":{"name":%q,"labels":{"app":"bench"}}}`
	apply := b.api.Patch(types.ApplyPatchType).Namespace(namespace).Resource("memories").Name(name)
	apply = apply.Param("fieldManager", "bench").Body(fmt.Appendf(nil, manifest, v1alpha1.GroupVersion, name))
	return c, apply.Do(ctx).Error()
}

// largeMemories is a smallMemories at full size. A restored archive has empty buffers, which would make the
// first thousands of writes cheap, so a tenth of the items are updated and a tenth more receipts stored.
func (b *bench) largeMemories(ctx context.Context) (*collection, error) {
	if b.large != nil {
		return b.large, nil
	}
	log.Printf("restoring %s items and as many receipts", commas(b.items))
	c, err := b.restoreMemories(ctx, b.newRef("large"), b.items, true)
	if err != nil {
		return nil, err
	}
	log.Print("updating a tenth of them")
	if err := c.updateSome(ctx, b.items/10); err != nil {
		return nil, err
	}
	log.Print("storing a tenth more receipts")
	err = together(ctx, 256, b.items/10, func(ctx context.Context) error {
		_, err := c.ApplyFixed(ctx, newOperation(), nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	b.large = c
	return c, b.fillHistory(ctx, c)
}

func (b *bench) fillHistory(ctx context.Context, c *collection) error {
	return together(ctx, 16, min(historyLimit, b.rounds*b.block), c.update)
}

func (c *collection) updateSome(ctx context.Context, count int) error {
	ids := slices.Clone(c.ids)
	changes := make([]change, count)
	for i := range changes {
		at := i + c.text.pick(len(ids)-i)
		ids[i], ids[at] = ids[at], ids[i]
		changes[i] = change{Action: mnemo.Update, ID: ids[i], Value: c.text.value()}
	}
	for batch := range slices.Chunk(changes, 500) {
		if _, err := c.Apply(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func newOperation() mnemo.Operation {
	return mnemo.Operation{ContextID: "bench", Position: uuid.NewString()}
}

func (c *collection) anyID() string { return c.ids[c.text.pick(len(c.ids))] }

func (c *collection) create(ctx context.Context) error {
	_, err := c.Apply(ctx, []change{{Action: mnemo.Create, Value: c.text.value()}})
	return err
}

func (c *collection) update(ctx context.Context) error {
	_, err := c.Apply(ctx, []change{{Action: mnemo.Update, ID: c.anyID(), Value: c.text.value()}})
	return err
}

func (c *collection) fixed(ctx context.Context) error {
	_, err := c.ApplyFixed(ctx, newOperation(), []change{{Action: mnemo.Create, Value: c.text.value()}})
	return err
}

func (c *collection) delete(ctx context.Context) error {
	at := c.text.pick(len(c.ids))
	_, err := c.Apply(ctx, []change{{Action: mnemo.Delete, ID: c.ids[at]}})
	c.ids = slices.Delete(c.ids, at, at+1)
	return err
}

func (b *bench) restoreTranscript(ctx context.Context, messages int) (*mnemo.Transcript, error) {
	export, err := b.text.transcriptExport(messages, itemBytes, v1alpha1.Settings{})
	if err != nil {
		return nil, err
	}
	ref := b.newRef("transcript")
	if _, err := b.client.Restore(ctx, ref, export); err != nil {
		return nil, err
	}
	return mnemo.OpenTranscript(ctx, b.client, ref)
}

func (b *bench) longTranscript(ctx context.Context) (_ *mnemo.Transcript, err error) {
	if b.long == nil {
		b.long, err = b.restoreTranscript(ctx, b.items)
	}
	return b.long, err
}

func (b *bench) appendTo(t *mnemo.Transcript) call { return b.appendSized(t, itemBytes) }

func (b *bench) appendSized(t *mnemo.Transcript, size int) call {
	return func(ctx context.Context) error {
		_, err := t.Append(ctx, []mnemo.Message{b.text.message(size)})
		return err
	}
}
