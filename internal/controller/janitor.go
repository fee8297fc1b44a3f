package controller

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const (
	// janitorDelay lets one pass serve a burst of commits.
	janitorDelay = 500 * time.Millisecond
	// inspectionPeriod is how often a quiet entity is looked over for what a former leader left behind.
	inspectionPeriod = 15 * time.Minute
	// repairPeriod is how often a damaged entity is checked for repair.
	repairPeriod = 5 * time.Second
)

// janitor removes what an entity no longer needs: deleted text, unused Pages and surplus Records.
// Everything it does follows from what is stored, so it resumes after a crash with no log of its own.
type janitor struct{ *heads }

type janitorMemory struct {
	nextInspection time.Time
	// erasedByFold is the state's as of the last complete erasure.
	erasedByFold int64
	sweep        sweepMemory
}

func (j janitor) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	head, e, err := j.load(ctx, request.NamespacedName)
	if head == nil || head.GetDeletionTimestamp() != nil || journal.CheckUsable(head.GetState()) != nil {
		return ctrl.Result{}, err
	}
	memory, now := &e.janitor, j.clock.Now()
	inspect := !now.Before(memory.nextInspection)
	erase := head.GetState().ErasedByFold > memory.erasedByFold

	nextSweep, err := j.sweep(ctx, head, e, inspect || erase)
	if erase || inspect && head.GetState().ErasedByFold > 0 {
		err = errors.Join(err, j.erase(ctx, head))
	}
	err = errors.Join(err, j.prune(ctx, head, e, inspect))

	corrupt := refusal.Is(err, v1alpha1.ReasonCorrupt)
	if (corrupt || err == nil && inspect) && e.note(func(f *findings) { f.damage = f.damage.update(err, "") }) {
		j.archivist.ring(ctx, head, 0)
	}
	switch {
	case corrupt:
		memory.nextInspection = now
		return ctrl.Result{RequeueAfter: repairPeriod}, nil
	case isOutdated(err):
		return ctrl.Result{RequeueAfter: janitorDelay}, nil
	case err != nil:
		return ctrl.Result{}, err
	}
	memory.erasedByFold = head.GetState().ErasedByFold
	if inspect {
		memory.nextInspection = now.Add(wait.Jitter(inspectionPeriod, 0.2))
	}
	next := memory.nextInspection
	if !nextSweep.IsZero() && nextSweep.Before(next) {
		next = nextSweep
	}
	return ctrl.Result{RequeueAfter: max(next.Sub(j.clock.Now()), janitorDelay)}, nil
}
