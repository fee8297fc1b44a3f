package importer

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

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

func (p *Plan) write(ctx context.Context, t *Target, progress func(entries int)) error {
	e, err := edit.Open(ctx, p.client, p.File.Kind, t.ref, true)
	if err != nil {
		return err
	}
	for _, b := range t.batches {
		if err := b.send(ctx, e); err != nil {
			return fmt.Errorf("writing the entries from %s: %w; the same command resumes the import",
				p.File.position(b.offset), err)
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
