package controller

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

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
