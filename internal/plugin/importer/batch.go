package importer

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// batchCost is the part that a batch may take of what one write may spend on contracts.
const batchCost = 0.5

// batch is one fixed request. Two runs from the same start cut the same batches.
type batch struct {
	operation client.Operation
	// offset is where its first entry is in the file.
	offset   int
	changes  []edit.Change
	messages []client.Message

	size journal.Batch
	cost float64
}

func (b *batch) len() int { return len(b.changes) + len(b.messages) }

// entry is what decides which batch an entry of the file goes in.
type entry struct {
	index, offset int
	// wire is the entry as a request holds it.
	wire any
	key  string
	// growth is the least that it adds to the entity's size. An update may make that smaller.
	growth int64
	cost   float64
}

// reserve checks an entry's size, and makes sure that the open batch has room for it.
func (p *planner) reserve(e entry) error {
	size, err := p.file.WireBytes(e.offset, e.wire)
	if err != nil {
		return err
	}
	if size > journal.MaxRequestBytes && !p.inBucket {
		return p.file.Errorf(e.offset, "%s %q: %w", p.file.Kind, p.target.Name, journal.CheckRequestBytes(size))
	}
	full := !p.open.size.With(size, e.key).Fits(p.inBucket) || p.open.cost+e.cost > batchCost
	if full && p.open.len() > 0 {
		if err := p.closeBatch(e.index); err != nil {
			return err
		}
	}
	if p.open.len() == 0 {
		p.open.offset = e.offset
	}
	p.open.size = p.open.size.With(size, e.key)
	p.open.cost += e.cost
	p.grow(e)
	return nil
}

// grow counts an entry against the entity's limit. Only closeBatch refuses, since the manager looks at a batch as a
// whole, and a later update in it may make room again. An entity that is past the limit may still shrink.
func (p *planner) grow(e entry) {
	p.growth += e.growth
	if p.limit == 0 || p.growth <= max(p.limit-p.size.Bytes, 0) {
		p.tooLarge = nil
	} else if p.tooLarge == nil {
		p.tooLarge = p.file.Errorf(e.offset, "from here on the entries do not fit in %s %q, which holds %d bytes and "+
			"may hold %d; split the file over several entities, or %s",
			p.file.Kind, p.target.Name, p.size.Bytes, p.limit, journal.RaiseLimit(p.inBucket))
	}
}

// closeBatch ends the open batch before entry end. An empty batch is sent too, for its receipt.
func (p *planner) closeBatch(end int) error {
	p.open.operation = client.Operation{ContextID: operationContext, Position: p.history.position(p.prefixes[end-1])}
	p.target.batches = append(p.target.batches, p.open)
	p.open = batch{}
	return p.tooLarge
}

// maxAttempts bounds the sends of one batch. Within each, the client waits out Busy for a while itself.
const maxAttempts = 5

// Entries is the number of entries that Run writes.
func (p *Plan) Entries() (n int) {
	for _, t := range p.Targets {
		n += t.Added + t.Updated
	}
	return n
}

// Run creates the entities that are missing and writes the entries, in order within each entity.
// It reports each batch's entries to progress, from several goroutines.
func (p *Plan) Run(ctx context.Context, progress func(entries int)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, t := range p.Targets {
		if len(t.batches) > 0 {
			group.Go(func() error { return p.write(ctx, t, progress) })
		}
	}
	return group.Wait()
}

func (p *Plan) write(ctx context.Context, t *EntityPlan, progress func(entries int)) error {
	e, err := edit.Open(ctx, p.client.WithAnnotations(t.annotations), p.File.Kind, t.ref, true)
	if err != nil {
		return err
	}
	for _, b := range t.batches {
		if err := b.send(ctx, e); err != nil {
			return fmt.Errorf("writing the entries from %s: %w; the same command resumes the import",
				p.File.Position(b.offset), err)
		}
		progress(b.len())
	}
	return nil
}

// send sends a batch until its outcome is known. It is a fixed request, so it is stored at most once.
func (b *batch) send(ctx context.Context, e edit.Entity) (err error) {
	for attempt := 1; ; attempt++ {
		switch e := e.(type) {
		case *edit.Memories:
			_, err = e.ApplyFixed(ctx, b.operation, b.changes)
		case *client.Transcript:
			_, err = e.AppendFixed(ctx, b.operation, b.messages)
		}
		switch {
		case err == nil, errors.Is(err, client.ErrOperationConflict): // Another run has imported the file this far.
			return nil
		case attempt == maxAttempts, !errors.Is(err, client.ErrUncertain) && !errors.Is(err, client.ErrBusy):
			return err
		}
		if _, failed := e.Reload(ctx); failed != nil {
			return err
		}
	}
}
