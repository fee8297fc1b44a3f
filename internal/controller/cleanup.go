package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

// cleanupDelay lets one pass serve a burst of commits.
const cleanupDelay = 500 * time.Millisecond

// reconcileCleanup removes what an entity no longer needs. It works from what it remembers, which is cheap, and lists
// what is stored only when it must. A job that fails stops no other, since text that can be erased should be.
//
//  1. The page sweeper and the record eraser run side by side, because a busy API server makes both slow.
//     Each changes only its own memory.
//  2. If both succeeded, the erasure is noted as done. Otherwise the next pass repeats it.
//  3. Records are pruned last, by the catalog that the record eraser has brought up to date.
func reconcileCleanup(ctx context.Context, p *pass) (ctrl.Result, error) {
	state, logger := p.head.GetState(), log.FromContext(ctx)
	if upkeep.AwaitsBacklog(state, &p.records, p.found(), p.Clock.Now()) {
		return ctrl.Result{RequeueAfter: cleanupDelay}, nil
	}
	plan, inspecting := planCleanup(p)
	if upkeep.IsSettled(p.head) && !inspecting && !p.pageSweeper.hasWork(state) {
		deadline := records.Deadline(upkeep.LastMark(p.head).OldestRecord.Time, p.head.GetSettings())
		if deadline.IsZero() || deadline.After(p.Clock.Now()) {
			return cleanUpAt(p, deadline), nil
		}
	}
	logger.V(1).Info("Planned a cleanup", "plan", plan,
		"pagesInDoubt", p.pageSweeper.inDoubt, "recordsInDoubt", p.recordEraser.inDoubt)

	swept := make(chan error)
	go func() { swept <- p.pageSweeper.sweep(ctx, p, plan) }()
	recordsErr := p.recordEraser.erase(ctx, p, plan)
	erasureErr := errors.Join(<-swept, recordsErr)
	if erasureErr == nil {
		noteErasure(ctx, p, plan)
	}
	err := errors.Join(erasureErr, pruneRecords(ctx, p))
	if isOutdated(err) || apierrors.IsConflict(err) {
		logger.V(1).Info("Starting again, since the entity has changed", "cause", err.Error())
		return ctrl.Result{RequeueAfter: cleanupDelay}, nil
	}

	// The entity is tidy when nothing failed, nothing is left for later, and every commit is folded and erased.
	next, oldest := nextCleanup(p, plan), p.records.Oldest()
	tidy := err == nil && next.IsZero() && len(state.Journal) == 0 && state.ErasedByFold <= p.erasure.Fold
	logger.V(1).Info("Ended a cleanup", "tidy", tidy, "next", next)
	p.noteAndReport(func(f *conditions.Findings) {
		f.NoteCleanup(plan.Erase, erasureErr)
		// An inspection always renews status.settled, since the census compares that with the stored objects.
		mark := upkeep.Mark(p.head, p.pageSweeper.used, oldest, p.Clock.Now())
		if tidy && (inspecting || !upkeep.Describes(f.Tidy, p.head) || !mark.OldestRecord.Equal(&f.Tidy.OldestRecord)) {
			f.Tidy = mark
		}
	})
	if err != nil {
		return ctrl.Result{}, err
	}
	return cleanUpAt(p, next, records.Deadline(oldest, p.head.GetSettings())), nil
}

// cleanUpAt queues the head for the earliest of some times. A zero time stands for never.
func cleanUpAt(p *pass, times ...time.Time) ctrl.Result {
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return ctrl.Result{}
	}
	return ctrl.Result{RequeueAfter: max(slices.MinFunc(times, time.Time.Compare).Sub(p.Clock.Now()), cleanupDelay)}
}

// planCleanup also reports whether this pass must inspect what is stored, because its memory is in doubt.
func planCleanup(p *pass) (plan upkeep.Cleanup, inspecting bool) {
	found := p.found()
	plan = p.erasure.Plan(p.head, found, p.PageGrace, p.Clock.Now())
	// The census has counted other numbers than the mark gives, or a restore may have brought more objects.
	if p.inspectionWanted.Swap(false) || plan.CheckArrivals {
		p.pageSweeper.inDoubt, p.recordEraser.inDoubt = true, true
	}
	// Only a list can show that a missing Page is back.
	if found.Damage.Exists() {
		p.pageSweeper.inDoubt = true
	}
	return plan, p.pageSweeper.inDoubt || p.recordEraser.inDoubt
}

// noteErasure remembers what a pass has erased from both Pages and Records.
func noteErasure(ctx context.Context, p *pass, plan upkeep.Cleanup) {
	state, logger := p.head.GetState(), log.FromContext(ctx)
	if plan.EraseUnfolded {
		p.erasure.Unfolded = journal.LastErasure(state.Journal)
		logger.Info("Erased deleted text where that needs no fold", "sequence", p.erasure.Unfolded)
	}
	if !plan.Erase {
		return
	}
	if state.RestoredAt > 0 && p.pageSweeper.sawNextFold {
		// The spared Page may be a backup's, with the deleted text. After the next fold it is either in use or unused.
		logger.V(1).Info("The erasure waits for another fold, since a Page of that fold was spared")
		p.foldWanted.Store(true)
		p.wakeJournal(p.key, 0)
		return
	}
	p.erasure.Fold = state.ErasedByFold
	// The folder may have stored the root of a later erasing fold meanwhile, which must stay.
	if root := p.erasingRoot.Load(); root != nil && naming.FoldNumber(*root) <= p.erasure.Fold {
		p.erasingRoot.CompareAndSwap(root, nil)
	}
	logger.Info("Erased deleted text", "fold", state.ErasedByFold)
}

// nextCleanup is when there is more to do even if the head stays as it is, or zero if there is not.
func nextCleanup(p *pass, plan upkeep.Cleanup) time.Time {
	var next time.Time
	if p.pageSweeper.hasWork(p.head.GetState()) {
		next = p.pageSweeper.due(plan.Grace)
	}
	check := p.erasure.NextArrivalCheck
	if upkeep.AwaitsArrivals(p.head, p.Clock.Now()) && (next.IsZero() || check.Before(next)) {
		return check
	}
	return next
}
