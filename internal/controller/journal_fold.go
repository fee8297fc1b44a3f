package controller

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

// folder moves the commits of one entity's journal into Pages.
type folder struct {
	// folded is the last fold made, which the informer may not show yet.
	folded int64
	// erasedAt is when the last fold that took in a delete ended.
	erasedAt time.Time
}

// foldNeeded makes a fold that writers or a delete are waiting for, and notes what stands in its way.
func (f *folder) foldNeeded(ctx context.Context, p *pass, unrecorded int64) error {
	if wait := upkeep.FoldDelay(p.head.GetState(), p.Clock.Since(f.erasedAt)); wait > 0 {
		p.wakeJournal(p.key, wait)
		return nil
	}
	err := f.fold(ctx, p, unrecorded)
	reason := conditions.ReasonFoldFailing
	if apierrors.IsForbidden(err) {
		reason = conditions.ReasonPagesRefused
	}
	p.note(func(found *conditions.Findings) { found.Folding.Update(err, reason) })
	return err
}

// fold folds the whole journal. Unrecorded is the last sequence that may lack its Record, or 0 if none does.
func (f *folder) fold(ctx context.Context, p *pass, unrecorded int64) error {
	state, logger := p.head.GetState(), log.FromContext(ctx)
	switch {
	case naming.FoldNumber(state.Root) < f.folded:
		return nil
	case len(state.Journal) == 0 && journal.AwaitsVectors(state) && p.foldWanted.Swap(false):
		// The cleanup waits for the next root, and must not have to wait for an embedder that is down.
		return ignoreOutdated(p.swapVectors(ctx, p.Store.Snapshot(p.head), nil, nil, state.Vectors))
	case len(state.Journal) == 0:
		return nil
	}
	var folded v1alpha1.Head
	fold, err := p.Store.SaveFold(ctx, p.head, unrecorded)
	if err == nil {
		folded, err = p.Writes.Ask(ctx, p.head, v1alpha1.ManagerRequest{Fold: fold})
	}
	if isOutdated(err) {
		logger.V(1).Info("Dropped a fold, since the head has changed", "cause", err.Error())
		return nil
	}
	if err != nil {
		return fmt.Errorf("folding the journal: %w", err)
	}
	f.folded = naming.FoldNumber(state.Root) + 1
	p.foldWanted.Store(false)
	if journal.HasErasure(state.Journal) {
		f.erasedAt = p.Clock.Now()
		p.erasingRoot.Store(new(folded.GetState().Root))
	}
	if unrecorded > 0 {
		logger.Info("Folded commits whose Records could not be written", "upTo", unrecorded)
	}
	logger.V(1).Info("Folded the journal", "fold", f.folded, "commits", len(state.Journal))
	return nil
}
