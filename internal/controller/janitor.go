package controller

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

const (
	// janitorDelay lets one pass serve a burst of commits.
	janitorDelay = 500 * time.Millisecond
	// arrivalPeriod is how long after a restored head the rest of its backup is expected to arrive.
	arrivalPeriod     = time.Hour
	firstArrivalCheck = 10 * time.Second
)

// janitor removes what an entity no longer needs: deleted text, unused Pages and surplus Records.
// It works from what it remembers, which is cheap. A new leader remembers only the head's settled mark,
// and so repeats whatever came after that.
type janitor struct{ *heads }

type janitorMemory struct {
	// erasedFold is the fold up to which every delete is erased from Pages and Records.
	erasedFold int64
	// erasedInJournal is the last delete that was erased, as far as it can be, while its fold was failing.
	erasedInJournal int64
	// These are set while what is stored may differ from what is remembered. A list that succeeds clears them.
	pagesInDoubt, recordsInDoubt bool
	// nextArrivalCheck is when to look again for objects of a backup that hold deleted text.
	nextArrivalCheck time.Time
	sweep            sweepMemory
}

func resumeFrom(mark v1alpha1.Settled) janitorMemory {
	return janitorMemory{erasedFold: mark.Fold, sweep: sweepMemory{fold: mark.Fold, used: int(mark.Pages)}}
}

// chores says what one pass of the janitor has to do, beyond the sweeping and pruning that follow any fold.
type chores struct {
	// erase is set when a fold has taken in a delete whose text may still be in unused Pages and in Records.
	erase bool
	// eraseUnfolded is set when a delete cannot be folded. Records and unused Pages need not wait for that.
	eraseUnfolded bool
	// inspect is set when Pages or Records are in doubt.
	inspect bool
	// hurry is set when a fold waits for room. Unused Pages then get no grace, since a reader can start again.
	hurry bool
}

func (j janitor) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	head, e, err := j.load(ctx, request.NamespacedName)
	if head == nil || head.GetDeletionTimestamp() != nil || journal.CheckUsable(head.GetState()) != nil {
		return ctrl.Result{}, err
	}
	todo := j.plan(head, e)
	if upkeep.IsSettled(head) && !todo.inspect && !e.janitor.sweep.hasWork(head) {
		return ctrl.Result{}, nil
	}

	// One failure does not stop the other steps: text that can be erased should be.
	// The first two run side by side, each with its own part of the memory, since a busy API server makes both slow.
	swept := make(chan error)
	go func() { swept <- j.sweep(ctx, head, e, todo) }()
	recordsErr := j.tidyRecords(ctx, head, e, todo)
	erasureErr := errors.Join(<-swept, recordsErr)
	if erasureErr == nil {
		j.rememberErasure(ctx, head, e, todo)
	}
	err = errors.Join(erasureErr, j.prune(ctx, head, e))
	if isOutdated(err) || apierrors.IsConflict(err) {
		log.FromContext(ctx).V(1).Info("Starting again, since the entity has changed", "cause", err.Error())
		return ctrl.Result{RequeueAfter: janitorDelay}, nil
	}

	next, state := j.nextPass(head, e, todo), head.GetState()
	finished := err == nil && next.IsZero() && len(state.Journal) == 0 && state.ErasedByFold <= e.janitor.erasedFold
	changed := e.note(func(f *findings) {
		f.noteJanitor(todo, erasureErr)
		if finished && (todo.inspect || !upkeep.Describes(f.tidy, head)) {
			f.tidy = upkeep.Mark(head, e.janitor.sweep.used, j.clock.Now())
		}
	})
	if changed {
		j.archivist.ring(ctx, head, 0)
	}
	if err != nil || next.IsZero() {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: max(next.Sub(j.clock.Now()), janitorDelay)}, nil
}

func (j janitor) plan(head v1alpha1.Head, e *entity) chores {
	memory, state, found, now := &e.janitor, head.GetState(), e.found(), j.clock.Now()
	todo := chores{
		erase:         state.ErasedByFold > memory.erasedFold,
		eraseUnfolded: found.foldProblem() != problem{} && journal.LastDelete(state.Journal) > memory.erasedInJournal,
		hurry:         found.folding.reason == reasonNoRoom,
	}
	if e.inspectionWanted.Swap(false) {
		memory.pagesInDoubt, memory.recordsInDoubt = true, true
	}
	if j.awaitsArrivals(head) && (todo.erase || !now.Before(memory.nextArrivalCheck)) {
		memory.pagesInDoubt, memory.recordsInDoubt = true, true
		// The pauses double with the head's age.
		memory.nextArrivalCheck = now.Add(max(now.Sub(head.GetCreationTimestamp().Time), firstArrivalCheck))
	}
	if found.damage != (problem{}) {
		memory.pagesInDoubt = true
	}
	todo.inspect = memory.pagesInDoubt || memory.recordsInDoubt
	return todo
}

// awaitsArrivals reports whether a restore that is still running could bring back text that has been erased.
func (j janitor) awaitsArrivals(head v1alpha1.Head) bool {
	state := head.GetState()
	return state.RestoredAt > 0 && state.ErasedByFold > 0 && j.clock.Since(head.GetCreationTimestamp().Time) < arrivalPeriod
}

func (j janitor) rememberErasure(ctx context.Context, head v1alpha1.Head, e *entity, todo chores) {
	memory, state := &e.janitor, head.GetState()
	if todo.eraseUnfolded {
		memory.erasedInJournal = journal.LastDelete(state.Journal)
		log.FromContext(ctx).Info("Erased deleted text where that needs no fold", "sequence", memory.erasedInJournal)
	}
	if !todo.erase {
		return
	}
	if state.RestoredAt > 0 && memory.sweep.sawNextFold {
		// That Page may be a backup's, with the deleted text. Once the root has its number, the sweep can tell.
		e.foldWanted.Store(true)
		j.archivist.ring(ctx, head, 0)
		return
	}
	memory.erasedFold = state.ErasedByFold
	if root := e.erasingRoot.Load(); root != nil && naming.FoldNumber(*root) <= memory.erasedFold {
		e.erasingRoot.CompareAndSwap(root, nil)
	}
	log.FromContext(ctx).Info("Erased deleted text", "fold", state.ErasedByFold)
}

// nextPass is when the janitor has more to do even if the head stays as it is, or zero if it has not.
func (j janitor) nextPass(head v1alpha1.Head, e *entity, todo chores) time.Time {
	var next time.Time
	if e.janitor.sweep.hasWork(head) {
		next = e.janitor.sweep.due(j.grace(todo))
	}
	if check := e.janitor.nextArrivalCheck; j.awaitsArrivals(head) && (next.IsZero() || check.Before(next)) {
		return check
	}
	return next
}

// noteJanitor takes in how a sweep and an erasure ended.
func (f *findings) noteJanitor(todo chores, err error) {
	if refusal.Is(err, v1alpha1.ReasonCorrupt) || err == nil {
		f.damage = f.damage.update(err, "")
	}
	if todo.erase || err == nil {
		f.erasing = f.erasing.update(err, reasonErasureFailing)
	}
}
