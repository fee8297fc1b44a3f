package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// pageSweeper deletes one entity's unused Pages, and remembers what the last sweep saw.
// upkeep.Sweep has the rule, with an example and what is never deleted.
type pageSweeper struct {
	sweptAt time.Time
	took    time.Duration
	// fold is the number of the root, and used the number of Pages in its archive.
	fold int64
	used int
	// unusedSince holds when each Page in its grace period was first seen to be unused.
	unusedSince map[string]time.Time
	// sawNextFold is true if a Page was spared because it may belong to a fold that is under way.
	sawNextFold bool
	// inDoubt is set while the stored Pages may differ from what is remembered. A sweep that succeeds clears it.
	inDoubt bool
}

// hasWork reports whether any Page can be unused: there has been a fold, or some are in their grace period.
func (s *pageSweeper) hasWork(state *v1alpha1.State) bool {
	return s.fold != naming.FoldNumber(state.Root) || len(s.unusedSince) > 0
}

// due is when to do that work. A sweep lists Pages, so it runs four times in a grace period and not after every fold.
// For an entity with so many Pages that this takes long, it runs a tenth of the time at most.
func (s *pageSweeper) due(grace time.Duration) time.Time {
	return s.sweptAt.Add(max(grace/4, 10*s.took))
}

// sweep deletes the unused Pages that have had their grace or get none. It fails if a Page in use is missing.
func (s *pageSweeper) sweep(ctx context.Context, p *pass, plan upkeep.Cleanup) error {
	state, now := p.head.GetState(), p.Clock.Now()
	rule := upkeep.Sweep{State: state, Grace: plan.Grace, Erasing: plan.Erase}
	urgent := plan.Erase || plan.EraseUnfolded || s.inDoubt
	if !urgent && (!s.hasWork(state) || now.Before(s.due(rule.Grace))) {
		return nil
	}
	stock, err := takeStock(ctx, p)
	if err != nil {
		return fmt.Errorf("taking stock of Pages: %w", err)
	}
	took := p.Clock.Since(now)
	if plan.Erase {
		rule.Clean = cleanPages(ctx, p)
	}
	inGrace := map[string]time.Time{}
	var expired, ahead []storage.Listed
	var abandoned int64
	for name, page := range stock.Unused {
		since := cmp.Or(s.unusedSince[name], now)
		switch rule.FateOf(name, now.Sub(since)) {
		case upkeep.Wait:
			inGrace[name] = since
		case upkeep.GiveUp:
			inGrace[name], abandoned = since, max(abandoned, naming.StagedNumber(name))
		case upkeep.Delete:
			expired = append(expired, page)
		case upkeep.Ahead:
			ahead = append(ahead, page)
		}
	}
	if err := deleteExpired(ctx, p, expired); err != nil {
		return fmt.Errorf("deleting unused Pages: %w", err)
	}
	if abandoned > 0 {
		if _, err := p.Writes.Ask(ctx, p.head, v1alpha1.ManagerRequest{GiveUpStaged: abandoned}); err != nil {
			return fmt.Errorf("giving up a staged request: %w", err)
		}
	}
	spared, err := s.deleteStrays(ctx, p, ahead)
	if err != nil {
		return fmt.Errorf("deleting Pages of later folds: %w", err)
	}
	log.FromContext(ctx).V(1).Info("Swept Pages", "used", stock.Used, "deleted", len(expired), "inGrace", len(inGrace))
	fold := naming.FoldNumber(state.Root)
	*s = pageSweeper{sweptAt: now, took: took, fold: fold, used: stock.Used, unusedSince: inGrace, sawNextFold: spared}
	return nil
}

// takeStock fails if a Page in use is missing.
func takeStock(ctx context.Context, p *pass) (storage.Stock, error) {
	stock, err := p.Store.Snapshot(p.head).StockAt(ctx, storage.PlaceOf(p.head))
	if err == nil && len(stock.Missing) > 0 {
		err = p.Store.ExplainMissing(ctx, p.head, stock.Missing[0])
	}
	return stock, err
}

// cleanPages names the Pages that the last erasing fold left in use, as far as this leader can tell.
func cleanPages(ctx context.Context, p *pass) sets.Set[string] {
	clean, root := sets.New[string](), p.erasingRoot.Load()
	if root == nil || naming.FoldNumber(*root) < p.head.GetState().ErasedByFold {
		return clean
	}
	tree := p.Store.Snapshot(p.head).Archive()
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

func deleteExpired(ctx context.Context, p *pass, pages []storage.Listed) error {
	if len(pages) == 0 {
		return nil
	}
	// The informer may be stale. If the entity has been restored from an older backup, it uses these Pages again.
	if _, err := p.reread(ctx, p.head); err != nil {
		return err
	}
	return p.Store.DeletePages(ctx, storage.PlaceOf(p.head), pages)
}

// deleteStrays is given Pages of later folds than the root's. It deletes those that a backup brought,
// and reports whether it spared any.
func (s *pageSweeper) deleteStrays(ctx context.Context, p *pass, pages []storage.Listed) (bool, error) {
	// If the entity was never restored, they all belong to folds that the informer has yet to show.
	if len(pages) == 0 || p.head.GetState().RestoredAt == 0 && !s.inDoubt {
		return false, nil
	}
	// A fold that happened to make the same Page again would find it there and rely on it, so none may run now.
	p.creating.Lock()
	defer p.creating.Unlock()
	current, err := p.reread(ctx, p.head)
	if err != nil {
		return false, err
	}
	state := current.GetState()
	strays := slices.DeleteFunc(slices.Clone(pages), func(page storage.Listed) bool {
		return naming.FoldNumber(page.Name) <= naming.FoldNumber(state.Root) || journal.MayComeIntoUse(state, page.Name)
	})
	if len(strays) > 0 {
		log.FromContext(ctx).Info("Deleting Pages that a backup took after its head", "count", len(strays))
	}
	return len(strays) < len(pages), p.Store.DeletePages(ctx, storage.PlaceOf(p.head), strays)
}
