package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// sweepMemory is what the last sweep saw.
type sweepMemory struct {
	at time.Time
	// fold is the number of the root, and used the number of Pages in its archive.
	fold int64
	used int
	// unusedSince holds when each Page in its grace period was first seen to be unused.
	unusedSince map[string]time.Time
	// sawNextFold is true if a Page was spared because it may belong to a fold that is under way.
	sawNextFold bool
}

// hasWork reports whether a Page can be unused.
func (m *sweepMemory) hasWork(head v1alpha1.Head) bool {
	return m.fold != naming.FoldNumber(head.GetState().Root) || len(m.unusedSince) > 0
}

// due is when to do that work. A sweep lists Pages, so it runs four times in a grace period and not after every fold.
func (m *sweepMemory) due(grace time.Duration) time.Time { return m.at.Add(grace / 4) }

func (j janitor) grace(todo chores) time.Duration {
	if todo.hurry || todo.eraseUnfolded {
		return 0
	}
	return j.PageGrace
}

// sweep deletes the unused Pages that have had their grace or get none. It fails if a Page in use is missing.
func (j janitor) sweep(ctx context.Context, head v1alpha1.Head, e *entity, todo chores) error {
	memory, now := &e.janitor.sweep, j.clock.Now()
	rule := upkeep.Sweep{State: head.GetState(), Grace: j.grace(todo), Erasing: todo.erase}
	urgent := todo.erase || todo.eraseUnfolded || e.janitor.pagesInDoubt
	if !urgent && (!memory.hasWork(head) || now.Before(memory.due(rule.Grace))) {
		return nil
	}
	unused, used, err := j.unusedPages(ctx, head)
	if err != nil {
		return fmt.Errorf("taking stock of Pages: %w", err)
	}
	if todo.erase {
		rule.Clean = j.cleanPages(ctx, head, e)
	}
	next := sweepMemory{at: now, fold: naming.FoldNumber(rule.State.Root), used: used, unusedSince: map[string]time.Time{}}
	var expired, ahead []metav1.PartialObjectMetadata
	for name, page := range unused {
		since, seen := memory.unusedSince[name]
		if !seen {
			since = now
		}
		switch rule.FateOf(name, now.Sub(since)) {
		case upkeep.Wait:
			next.unusedSince[name] = since
		case upkeep.Delete:
			expired = append(expired, page)
		case upkeep.Ahead:
			ahead = append(ahead, page)
		}
	}
	if err := j.deleteExpired(ctx, head, expired); err != nil {
		return fmt.Errorf("deleting unused Pages: %w", err)
	}
	if next.sawNextFold, err = j.deleteStrays(ctx, head, e, ahead); err != nil {
		return fmt.Errorf("deleting Pages of later folds: %w", err)
	}
	log.FromContext(ctx).V(1).Info("Swept Pages", "used", used, "deleted", len(expired), "inGrace", len(next.unusedSince))
	*memory, e.janitor.pagesInDoubt = next, false
	return nil
}

// cleanPages names the Pages that the last erasing fold left in use, as far as this leader can tell.
func (j janitor) cleanPages(ctx context.Context, head v1alpha1.Head, e *entity) sets.Set[string] {
	clean, root := sets.New[string](), e.erasingRoot.Load()
	if root == nil || naming.FoldNumber(*root) < head.GetState().ErasedByFold {
		return clean
	}
	tree := j.Store.Snapshot(head).Archive()
	tree.Root = *root
	for name, err := range tree.Pages(ctx) {
		if err != nil {
			log.FromContext(ctx).Info("Some Pages lose their grace, since the erasing fold's root cannot be read",
				"cause", err.Error())
			break
		}
		clean.Insert(name)
	}
	return clean
}

func (j janitor) deleteExpired(ctx context.Context, head v1alpha1.Head, pages []metav1.PartialObjectMetadata) error {
	if len(pages) == 0 {
		return nil
	}
	// The informer may be stale: restored from an older backup, the entity would use these Pages again.
	if _, err := j.reread(ctx, head); err != nil {
		return err
	}
	return j.deleteAll(ctx, pages)
}

// deleteStrays deletes those Pages of later folds than head's that a backup brought, and reports whether it spared any.
func (j janitor) deleteStrays(ctx context.Context, head v1alpha1.Head, e *entity, pages []metav1.PartialObjectMetadata) (bool, error) {
	// Of an entity that was never restored, they are all of folds that the informer has yet to show.
	if len(pages) == 0 || head.GetState().RestoredAt == 0 && !e.janitor.pagesInDoubt {
		return false, nil
	}
	// A fold that happened to make the same Page again would find it there and rely on it, so none may run now.
	e.creating.Lock()
	defer e.creating.Unlock()
	current, err := j.reread(ctx, head)
	if err != nil {
		return false, err
	}
	state := current.GetState()
	strays := slices.DeleteFunc(slices.Clone(pages), func(page metav1.PartialObjectMetadata) bool {
		return naming.FoldNumber(page.Name) <= naming.FoldNumber(state.Root) || journal.MayComeIntoUse(state, page.Name)
	})
	if len(strays) > 0 {
		log.FromContext(ctx).Info("Deleting Pages that a backup took after its head", "count", len(strays))
	}
	return len(strays) < len(pages), j.deleteAll(ctx, strays)
}

// reread gets head from the API server, and fails if it is another object by now.
func (b base) reread(ctx context.Context, head v1alpha1.Head) (v1alpha1.Head, error) {
	current, err := b.Store.Head(ctx, storage.RefOf(head))
	if err != nil {
		return nil, err
	}
	if current.GetUID() != head.GetUID() {
		return nil, journal.ErrSuperseded
	}
	return current, nil
}

// unusedPages takes stock without reading a leaf, and also counts the Pages in use. It fails if one of those is missing.
func (b base) unusedPages(ctx context.Context, head v1alpha1.Head) (map[string]metav1.PartialObjectMetadata, int, error) {
	stored, err := b.listOwned(ctx, ownerOf(head), "Page")
	if err != nil {
		return nil, 0, err
	}
	unused := make(map[string]metav1.PartialObjectMetadata, len(stored))
	for _, page := range stored {
		unused[page.Name] = page
	}
	for name, err := range b.Store.Snapshot(head).Archive().Pages(ctx) {
		if err != nil {
			return nil, 0, err
		}
		if _, exists := unused[name]; !exists {
			return nil, 0, b.Store.ExplainMissing(ctx, head, name)
		}
		delete(unused, name)
	}
	return unused, len(stored) - len(unused), nil
}
