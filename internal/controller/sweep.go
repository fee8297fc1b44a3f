package controller

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/store"
)

type sweepMemory struct {
	root string
	at   time.Time
	// unusedSince holds when each Page in its grace period was first seen to be unused.
	unusedSince map[string]time.Time
}

// sweep deletes unused Pages, and returns when it is next due, or zero if nothing is left to do.
func (j janitor) sweep(ctx context.Context, head v1alpha1.Head, e *entity, now bool) (time.Time, error) {
	memory, grace := &e.janitor.sweep, j.PageGrace
	if e.found().folding.reason == reasonNoRoom {
		grace = 0 // writers matter more than a reader, who can start again
	}
	if now || !j.nextSweep(head, memory, grace).IsZero() && !j.clock.Now().Before(j.nextSweep(head, memory, grace)) {
		if err := j.sweepNow(ctx, head, memory, grace); err != nil {
			return time.Time{}, err
		}
	}
	return j.nextSweep(head, memory, grace), nil
}

func (janitor) nextSweep(head v1alpha1.Head, memory *sweepMemory, grace time.Duration) time.Time {
	if memory.root == head.GetState().Root && len(memory.unusedSince) == 0 {
		return time.Time{}
	}
	return memory.at.Add(grace / 4)
}

func (j janitor) sweepNow(ctx context.Context, head v1alpha1.Head, memory *sweepMemory, grace time.Duration) error {
	state, now := head.GetState(), j.clock.Now()
	if state.Root == "" {
		return nil
	}
	unused, err := j.unusedPages(ctx, head)
	if err != nil {
		return err
	}
	var expired []metav1.PartialObjectMetadata
	waiting := map[string]time.Time{}
	for name, page := range unused {
		since, seen := memory.unusedSince[name]
		if !seen {
			since = now
		}
		switch journal.FateOfUnused(state, name, now.Sub(since) >= grace) {
		case journal.Delete:
			expired = append(expired, page)
		case journal.Wait:
			waiting[name] = since
		case journal.Keep:
		}
	}
	if err := j.deleteUnlessRestored(ctx, head, expired); err != nil {
		return err
	}
	*memory = sweepMemory{root: state.Root, at: now, unusedSince: waiting}
	return nil
}

// deleteUnlessRestored guards against a stale head: restored from an older backup, the entity may use these Pages again.
func (j janitor) deleteUnlessRestored(ctx context.Context, head v1alpha1.Head, pages []metav1.PartialObjectMetadata) error {
	if len(pages) == 0 {
		return nil
	}
	current, err := j.Store.Head(ctx, store.RefOf(head))
	if err != nil {
		return err
	}
	if current.GetUID() != head.GetUID() {
		return store.ErrSuperseded
	}
	return j.deleteAll(ctx, pages)
}

// unusedPages takes stock without reading a leaf. It fails if a Page in use is missing.
func (b base) unusedPages(ctx context.Context, head v1alpha1.Head) (map[string]metav1.PartialObjectMetadata, error) {
	stored, err := b.listOwned(ctx, head, "Page")
	if err != nil {
		return nil, err
	}
	unused := make(map[string]metav1.PartialObjectMetadata, len(stored))
	for _, page := range stored {
		unused[page.Name] = page
	}
	for name, err := range b.Store.Snapshot(head).Archive().Pages(ctx) {
		if err != nil {
			return nil, err
		}
		if _, exists := unused[name]; !exists {
			return nil, b.Store.ExplainMissing(ctx, head, name)
		}
		delete(unused, name)
	}
	return unused, nil
}
