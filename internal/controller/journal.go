package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

const (
	// foldRetry is the longest pause between the attempts at a needed fold. Other failures back off much further.
	foldRetry = 5 * time.Second
	// lockRetry is how soon to come back to an entity that the cleanup has locked.
	lockRetry = 100 * time.Millisecond
)

// reconcileJournal runs the jobs that follow a commit. They share one queue, since their order matters:
//
//  1. The quiet timer goes first, because the folder and the reporter do some of their work only for a quiet entity.
//  2. The recorder writes Records before the fold, which takes their commits out of the journal.
//  3. The folder moves the journal into Pages.
//  4. The cleanup is woken after the fold, whose leftovers it removes. It has its own queue, since it can be slow.
//  5. The reporter goes last, and even after a failure, so that the status shows what the others ran into.
func reconcileJournal(ctx context.Context, p *pass) (_ ctrl.Result, err error) {
	quiet := true
	if !p.head.GetState().Restoring {
		if !upkeep.IsSettled(p.head) {
			quiet = isQuiet(p)
			err = recordAndFold(ctx, p, quiet)
		}
		p.wakeCleanup(p.key, cleanupDelay)
	}
	return ctrl.Result{}, errors.Join(err, client.IgnoreNotFound(p.reporter.report(ctx, p, quiet)))
}

// isQuiet reports whether the entity has gone quiet. If not, it queues the head again for when it may have.
func isQuiet(p *pass) bool {
	reserveTurn := func() time.Duration { return p.pacing.turn(upkeep.Idle) }
	remaining := p.quietTimer.Remaining(p.head, p.Clock.Now(), reserveTurn)
	if remaining > 0 {
		p.wakeJournal(p.key, remaining)
	}
	return remaining == 0
}

// recordAndFold runs the two jobs that create objects, under the entity's lock.
func recordAndFold(ctx context.Context, p *pass, quiet bool) error {
	if !p.creating.TryLock() {
		p.wakeJournal(p.key, lockRetry)
		return nil
	}
	defer p.creating.Unlock()
	if p.finalizing || p.found().Terminating {
		return nil
	}
	state := p.head.GetState()
	needed := journal.NeedsFold(state, records.Limit(p.head.GetSettings()))
	unrecorded, err := p.recorder.record(ctx, p)
	switch {
	case !needed:
		p.note(func(f *conditions.Findings) { f.Folding = conditions.Problem{} })
		// Nobody is held up if this fold fails, so it gives up no Record and turns no condition false.
		if err == nil && (quiet || p.foldWanted.Load()) {
			err = p.folder.fold(ctx, p, 0)
		}
	case err == nil, upkeep.MayFoldUnrecorded(state, p.Clock.Since(p.recorder.failingSince)):
		err = errors.Join(err, p.folder.foldNeeded(ctx, p, unrecorded))
	}
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		p.note(func(f *conditions.Findings) { f.Terminating = true })
	}
	if err != nil && needed {
		p.wakeJournal(p.key, foldRetry)
	}
	return err
}

// recorder writes a Record for each commit in one entity's journal.
type recorder struct {
	// recorded is the sequence up to which every Record is written.
	recorded int64
	// failingSince is when writing Records began to fail.
	failingSince time.Time
}

// record writes the Records that are due. If it fails, it returns the last sequence that may lack one.
func (r *recorder) record(ctx context.Context, p *pass) (unrecorded int64, err error) {
	state, settings := p.head.GetState(), p.head.GetSettings()
	due := records.Due(state, settings, r.recorded)
	err = p.Store.WriteRecords(ctx, p.head, due, p.Recorded)
	// After a fold nothing is due, and writing nothing does not show that Records can be written again.
	if len(due) > 0 || records.Limit(settings) == 0 {
		p.note(func(f *conditions.Findings) { f.Recording.Update(err, conditions.ReasonRecordsFailing) })
	}
	if err != nil {
		if r.failingSince.IsZero() {
			r.failingSince = p.Clock.Now()
		}
		return due[len(due)-1].Sequence, fmt.Errorf("writing Records: %w", err)
	}
	r.recorded = max(r.recorded, state.Sequence)
	if len(due) > 0 {
		r.failingSince = time.Time{}
		log.FromContext(ctx).V(1).Info("Wrote Records", "count", len(due), "sequence", state.Sequence)
	}
	p.records.Follow(state, due)
	return 0, nil
}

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
	if len(state.Journal) == 0 || naming.FoldNumber(state.Root) < f.folded {
		return nil
	}
	folded, err := p.Store.Fold(ctx, p.head, unrecorded)
	if isOutdated(err) {
		logger.V(1).Info("Dropped a fold, since the head has changed", "cause", err.Error())
		return nil
	}
	if err != nil {
		return fmt.Errorf("folding the journal: %w", err)
	}
	f.folded = naming.FoldNumber(state.Root) + 1
	p.foldWanted.Store(false)
	if journal.HasDelete(state.Journal) {
		f.erasedAt = p.Clock.Now()
		p.erasingRoot.Store(new(folded.GetState().Root))
	}
	if unrecorded > 0 {
		logger.Info("Folded commits whose Records could not be written", "upTo", unrecorded)
	}
	logger.V(1).Info("Folded the journal", "fold", f.folded, "commits", len(state.Journal))
	return nil
}

// reporter writes one head's status.
type reporter struct {
	// written is the conditions of the last write, which the informer may not show yet.
	written []metav1.Condition
}

// report writes the status if it has changed. The settled mark waits until the entity is quiet,
// or it would be written after every fold.
func (r *reporter) report(ctx context.Context, p *pass, quiet bool) error {
	stored, before, found, same := p.head.GetStatus(), r.written, p.found(), equality.Semantic.DeepEqual
	if before == nil {
		before = stored.Conditions
	}
	next := conditions.Date(before, conditions.OfHead(p.head.GetState(), found), p.Clock.Now())
	status := v1alpha1.HeadStatus{Conditions: next}
	if quiet && upkeep.Describes(found.Tidy, p.head) && !same(&found.Tidy, stored.Settled) {
		status.Settled = &found.Tidy
	}
	if status.Settled == nil && same(next, stored.Conditions) && same(next, before) {
		return nil
	}
	// The patch names the UID. If it named the resourceVersion, it would never get through on a busy head.
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": p.head.GetUID()}, "status": status})
	if err != nil {
		return err
	}
	answer := p.head.DeepCopyObject().(client.Object)
	if err := p.client.Status().Patch(ctx, answer, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	r.written = next
	for _, c := range conditions.News(before, next) {
		log.FromContext(ctx).Info("A condition has changed",
			"condition", c.Type, "status", c.Status, "reason", c.Reason, "message", c.Message)
	}
	if status.Settled != nil {
		log.FromContext(ctx).V(1).Info("Marked the entity as settled", "fold", status.Settled.Fold)
	}
	p.announce(p.head, before, next)
	return nil
}
