package webhook

import (
	"bytes"
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/etcdmeter"
)

// checkMove refuses a change of spec.storage if the entity would not fit in its new place.
func (s *server) checkMove(ctx context.Context, w *headWrite) error {
	state, to := w.head.GetState(), w.head.GetSettings().Storage
	if to == "" || to == journal.StorageOf(state) || bytes.Equal(w.raw.Spec, w.old.Spec) {
		return nil
	}
	var before v1alpha1.Settings
	if err := decode("spec", w.old.Spec, &before); err != nil || before.Storage == to {
		return err
	}
	// The size comes first, since it bounds the search for a large Page.
	if err := s.Places.CheckMove(state, to); err != nil || to == v1alpha1.StorageBucket {
		return err
	}
	for page, err := range s.Store.Snapshot(w.head).Pages(ctx) {
		if err != nil {
			return err
		}
		if naming.IsLarge(page) {
			return journal.ErrHoldsLargeValue(state, page)
		}
	}
	pages := etcdmeter.Object{Resource: "pages", Namespace: w.Namespace, Name: w.Name}
	return refusal.Under("spec.storage", s.Meter.Check(pages, budget.UsageOfMove(state)))
}

// unstage returns the requests of a write. If that is one staged request, it reads the rest of it from the bucket.
func unstage(ctx context.Context, snapshot *storage.Snapshot, requests []v1alpha1.Request) ([]v1alpha1.Request, error) {
	if len(requests) != 1 || requests[0].Manager == nil || requests[0].Manager.Staged == "" {
		return requests, nil
	}
	page := requests[0].Manager.Staged
	if err := journal.CheckStaged(snapshot.Head, page); err != nil {
		return nil, err
	}
	request, err := snapshot.StagedRequest(ctx, page)
	request.Manager = requests[0].Manager
	return []v1alpha1.Request{request}, err
}
