package controller

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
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
