package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

const (
	// How long a fold waits for Records that cannot be written: less when writers or an erasure wait for the fold.
	recordPatience       = 30 * time.Second
	urgentRecordPatience = 5 * time.Second
	// foldRetry is the longest pause between the attempts at a fold that is due. Other failures back off much further.
	foldRetry = 5 * time.Second
	// erasingFoldGap is the least time between two folds that erase, so that deletes in quick succession share one.
	erasingFoldGap = time.Second
	// lockRetry is how soon the archivist comes back to an entity that the janitor has locked.
	lockRetry = 100 * time.Millisecond
)

// archivist writes a head's Records, folds its journal and reports its status.
type archivist struct{ *heads }

type archivistMemory struct {
	// recorded is the sequence up to which every Record is written.
	recorded int64
	// folded is the last fold made, which the informer may not show yet.
	folded int64
	// erasedAt is when the last fold that took in a delete ended.
	erasedAt time.Time
	// failingSince is when writing Records began to fail.
	failingSince time.Time
	quiet        quietTimer
	reported     []metav1.Condition
}

func (a archivist) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	head, e, err := a.load(ctx, request.NamespacedName)
	if head == nil || head.GetDeletionTimestamp() != nil {
		return ctrl.Result{}, err
	}
	quiet := true
	if !head.GetState().Restoring {
		if !upkeep.IsSettled(head) {
			quiet = a.isQuiet(ctx, head, e)
			err = a.archive(ctx, head, e, quiet)
		}
		a.janitor.ring(ctx, head, janitorDelay)
	}
	return ctrl.Result{}, errors.Join(err, client.IgnoreNotFound(a.report(ctx, head, e, quiet)))
}

// isQuiet reports whether the entity has gone quiet. If not, it has the archivist come back when it may have.
func (a archivist) isQuiet(ctx context.Context, head v1alpha1.Head, e *entity) bool {
	remaining := e.archivist.quiet.remaining(head, a.pacing)
	if remaining > 0 {
		a.archivist.ring(ctx, head, remaining)
	}
	return remaining == 0
}

// archive writes the Records that are due, and then folds if that is due.
func (a archivist) archive(ctx context.Context, head v1alpha1.Head, e *entity, quiet bool) error {
	if !e.creating.TryLock() {
		a.archivist.ring(ctx, head, lockRetry)
		return nil
	}
	defer e.creating.Unlock()
	if e.finalizing || e.found().terminating {
		return nil
	}
	needed := journal.NeedsFold(head.GetState(), records.Limit(head.GetSettings()))
	unrecorded, err := a.record(ctx, head, e)
	switch {
	case needed && (err == nil || a.hasWaitedEnough(head, e)):
		err = errors.Join(err, a.foldForWriters(ctx, head, e, unrecorded))
	case !needed:
		e.note(func(f *findings) { f.folding = problem{} })
		// Nobody is held up if this fold fails, so it gives up no Record and turns no condition false.
		if err == nil && (quiet || e.foldWanted.Load()) {
			err = a.fold(ctx, head, e, 0)
		}
	}
	if isTerminating(err) {
		e.note(func(f *findings) { f.terminating = true })
	}
	if err != nil && needed {
		a.archivist.ring(ctx, head, foldRetry)
	}
	return err
}

// record writes the Records that are due. If it fails, it returns the last sequence that may lack one.
func (a archivist) record(ctx context.Context, head v1alpha1.Head, e *entity) (unrecorded int64, err error) {
	memory, state := &e.archivist, head.GetState()
	due := records.Due(state, head.GetSettings(), memory.recorded)
	err = a.Store.WriteRecords(ctx, head, due, a.Recorded)
	// A fold leaves nothing due, which does not show that Records can be written again.
	if len(due) > 0 || records.Limit(head.GetSettings()) == 0 {
		e.note(func(f *findings) { f.recording = f.recording.update(err, "RecordsFailing") })
	}
	if err != nil {
		if memory.failingSince.IsZero() {
			memory.failingSince = a.clock.Now()
		}
		return due[len(due)-1].Sequence, fmt.Errorf("writing Records: %w", err)
	}
	memory.recorded = max(memory.recorded, state.Sequence)
	if len(due) > 0 {
		memory.failingSince = time.Time{}
		log.FromContext(ctx).V(1).Info("Wrote Records", "count", len(due), "sequence", state.Sequence)
	}
	e.records.Follow(state, due)
	return 0, nil
}

func (a archivist) hasWaitedEnough(head v1alpha1.Head, e *entity) bool {
	patience := recordPatience
	if state := head.GetState(); journal.IsFull(state) || journal.HasDelete(state.Journal) {
		patience = urgentRecordPatience
	}
	return a.clock.Since(e.archivist.failingSince) >= patience
}

// foldForWriters makes a fold that the journal needs, and notes what stands in its way.
func (a archivist) foldForWriters(ctx context.Context, head v1alpha1.Head, e *entity, unrecorded int64) error {
	if wait := erasingFoldGap - a.clock.Since(e.archivist.erasedAt); wait > 0 && journal.FoldMayWait(head.GetState()) {
		a.archivist.ring(ctx, head, wait)
		return nil
	}
	err := a.fold(ctx, head, e, unrecorded)
	reason := "FoldFailing"
	if apierrors.IsForbidden(err) {
		reason = reasonNoRoom
	}
	e.note(func(f *findings) { f.folding = f.folding.update(err, reason) })
	return err
}

func (a archivist) fold(ctx context.Context, head v1alpha1.Head, e *entity, unrecorded int64) error {
	memory, state, logger := &e.archivist, head.GetState(), log.FromContext(ctx)
	if len(state.Journal) == 0 || naming.FoldNumber(state.Root) < memory.folded {
		return nil
	}
	folded, err := a.Store.Fold(ctx, head, unrecorded)
	if isOutdated(err) {
		logger.V(1).Info("Dropped a fold, since the head has changed", "cause", err.Error())
		return nil
	}
	if err != nil {
		return fmt.Errorf("folding the journal: %w", err)
	}
	memory.folded = naming.FoldNumber(state.Root) + 1
	e.foldWanted.Store(false)
	if journal.HasDelete(state.Journal) {
		memory.erasedAt = a.clock.Now()
		e.erasingRoot.Store(new(folded.GetState().Root))
	}
	if unrecorded > 0 {
		logger.Info("Folded commits whose Records could not be written", "upTo", unrecorded)
	}
	logger.V(1).Info("Folded the journal", "fold", memory.folded, "commits", len(state.Journal))
	return nil
}

// isOutdated reports whether err says only that the head has changed or gone, for which an event is on its way.
func isOutdated(err error) bool {
	return errors.Is(err, journal.ErrSuperseded) || apierrors.IsNotFound(err) ||
		refusal.Is(err, v1alpha1.ReasonBasisConflict) || refusal.Is(err, v1alpha1.ReasonTargetNotFound)
}
