package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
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
func (p *Plan) Run(ctx context.Context, c *client.Client, progress func(entries int)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storage.Parallelism)
	for _, t := range p.Targets {
		if len(t.batches) == 0 {
			continue
		}
		group.Go(func() error {
			w, err := p.open(ctx, c, t.ref)
			if err != nil {
				return err
			}
			for i, b := range t.batches {
				if i > 0 {
					p.awaitFold(ctx, t.ref)
				}
				if err := w.settle(ctx, b); err != nil {
					return fmt.Errorf("writing the entries from %s: %w; the same command resumes the import", p.file.source.position(b.offset), err)
				}
				progress(b.len())
			}
			return nil
		})
	}
	return group.Wait()
}

// awaitFold waits a while for room in the journal. The write would wait too, but each
// of its refused attempts costs the API server as much as a commit, and a read costs little.
func (p *Plan) awaitFold(ctx context.Context, ref client.Ref) {
	const pause, patience = 20 * time.Millisecond, 10 * time.Second
	target, full := storage.Ref{Kind: p.file.Kind, Namespace: ref.Namespace, Name: ref.Name}, ""
	// Whatever goes wrong here, the write that follows reports.
	_ = wait.PollUntilContextTimeout(ctx, pause, patience, true, func(ctx context.Context) (bool, error) {
		if version, err := p.store.RecentVersion(ctx, target); err != nil || version == full {
			return false, err
		}
		head, err := p.store.Head(ctx, target)
		if err != nil {
			return false, err
		}
		full = head.GetResourceVersion()
		return !journal.IsFull(head.GetState()), nil
	})
}

// writer is a handle on either kind of entity.
type writer struct {
	send   func(context.Context, batch) (client.Receipt, error)
	reload func(context.Context) (client.Basis, error)
}

func (p *Plan) open(ctx context.Context, c *client.Client, ref client.Ref) (writer, error) {
	if p.file.Kind == v1alpha1.KindTranscript {
		t, err := client.EnsureTranscript(ctx, c, ref, v1alpha1.TranscriptSpec{})
		if err != nil {
			return writer{}, err
		}
		return writer{reload: t.Reload, send: func(ctx context.Context, b batch) (client.Receipt, error) {
			messages := make([]client.Message, len(b.messages))
			for i, m := range b.messages {
				messages[i] = m.Message
			}
			return t.AppendFixed(ctx, b.operation(), messages)
		}}, nil
	}
	m, err := client.EnsureMemories[json.RawMessage](ctx, c, ref, v1alpha1.MemoriesSpec{})
	if err != nil {
		return writer{}, err
	}
	return writer{reload: m.Reload, send: func(ctx context.Context, b batch) (client.Receipt, error) {
		changes := make([]client.Change[json.RawMessage], len(b.memories))
		for i, c := range b.memories {
			changes[i] = client.Change[json.RawMessage]{Action: client.Create, Key: c.Key, Value: client.Value[json.RawMessage](c.Value)}
			if c.update != "" {
				changes[i].Action, changes[i].ID, changes[i].Key = client.Update, c.update, ""
			}
		}
		return m.ApplyFixed(ctx, b.operation(), changes)
	}}, nil
}

// settle sends a batch until its outcome is known. Being fixed, it is stored at most once.
func (w writer) settle(ctx context.Context, b batch) error {
	for attempt := 1; ; attempt++ {
		_, err := w.send(ctx, b)
		switch {
		case err == nil, errors.Is(err, client.ErrOperationConflict): // Another run has imported the file this far.
			return nil
		case attempt == maxAttempts, !errors.Is(err, client.ErrUncertain) && !errors.Is(err, client.ErrBusy):
			return err
		}
		if _, failed := w.reload(ctx); failed != nil {
			return err
		}
	}
}
