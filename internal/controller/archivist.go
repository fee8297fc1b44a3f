package controller

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/metrics"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// How long a fold waits for Records that cannot be written: less when writers or an erasure wait for the fold.
const (
	recordPatience       = 30 * time.Second
	urgentRecordPatience = 5 * time.Second
)

// archivist writes a head's Records, folds its journal and reports its status. It also sees
// restores and deletions through, so that nothing is created for an entity after its cleanup.
type archivist struct{ *heads }

type archivistMemory struct {
	// recorded is the sequence up to which every Record is written.
	recorded int64
	// folded is the last fold made, which the informer may not show yet.
	folded int64
	// failingSince is when writing Records began to fail.
	failingSince time.Time
	reported     []metav1.Condition
}

func (a archivist) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	head, e, err := a.load(ctx, request.NamespacedName)
	if head == nil {
		return result, err
	}
	if head.GetDeletionTimestamp() != nil {
		return result, a.finalize(ctx, head)
	}
	defer func() { err = errors.Join(err, client.IgnoreNotFound(a.report(ctx, head, e))) }()
	if head.GetState().Restoring {
		return a.verify(ctx, head, e)
	}
	defer a.janitor.ring(ctx, head, janitorDelay)

	unrecorded, recordErr := a.record(ctx, head, e)
	if recordErr != nil && !a.hasWaitedEnough(head, e) {
		return result, recordErr
	}
	return result, errors.Join(recordErr, a.fold(ctx, head, e, unrecorded))
}

// record writes the Records that are due. If it fails, it returns the last sequence that may lack one.
func (a archivist) record(ctx context.Context, head v1alpha1.Head, e *entity) (unrecorded int64, err error) {
	memory, state := &e.archivist, head.GetState()
	due := records.Due(state, head.GetSettings(), memory.recorded)
	err = a.Store.WriteRecords(ctx, head, due, metrics.Recorded)
	// A fold leaves nothing due, which does not show that Records can be written again.
	if len(due) > 0 || records.Limit(head.GetSettings()) == 0 {
		e.note(func(f *findings) { f.recording = f.recording.update(err, "RecordsFailing") })
	}
	if err != nil {
		if memory.failingSince.IsZero() {
			memory.failingSince = a.clock.Now()
		}
		return due[len(due)-1].Sequence, err
	}
	memory.recorded = max(memory.recorded, state.Sequence)
	if len(due) > 0 {
		memory.failingSince = time.Time{}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, commit := range due {
		e.records.Insert(commit.Sequence)
	}
	return 0, nil
}

func (a archivist) hasWaitedEnough(head v1alpha1.Head, e *entity) bool {
	patience := recordPatience
	if state := head.GetState(); journal.IsFull(state) || journal.HasDelete(state.Journal) {
		patience = urgentRecordPatience
	}
	return a.clock.Since(e.archivist.failingSince) >= patience
}

func (a archivist) fold(ctx context.Context, head v1alpha1.Head, e *entity, unrecorded int64) error {
	state := head.GetState()
	if naming.Fold(state.Root) < e.archivist.folded {
		return nil
	}
	var err error
	if journal.NeedsFold(state, records.Limit(head.GetSettings())) {
		if _, err = a.Store.Fold(ctx, head, unrecorded); err == nil {
			e.archivist.folded = naming.Fold(state.Root) + 1
		}
	}
	if isOutdated(err) {
		return nil
	}
	reason := "FoldFailing"
	if apierrors.IsForbidden(err) {
		reason = reasonNoRoom
	}
	e.note(func(f *findings) { f.folding = f.folding.update(err, reason) })
	return err
}

// isOutdated reports whether err says only that the head has changed or gone, for which an event is on its way.
func isOutdated(err error) bool {
	return errors.Is(err, store.ErrSuperseded) || apierrors.IsNotFound(err) ||
		refusal.Is(err, v1alpha1.ReasonBasisConflict) || refusal.Is(err, v1alpha1.ReasonTargetNotFound)
}
