package storage

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// Fold moves head's journal into Pages, and returns the head after that. Only the manager may.
// The commits must have their Records by now; unrecorded is the last sequence that has none, or 0.
func (s *Store) Fold(ctx context.Context, head v1alpha1.Head, unrecorded int64) (v1alpha1.Head, error) {
	state := head.GetState()
	if len(state.Journal) == 0 {
		return head, nil
	}
	updates, err := entries(state.Journal)
	if err != nil {
		return nil, err
	}
	fold := v1alpha1.Fold{From: state.Root, Commits: int32(len(state.Journal)), Unrecorded: unrecorded}
	err = s.SavePages(ctx, head.GetNamespace(), naming.Subject(head), func(w archive.Writer) (err error) {
		fold.Root, err = w.Fold(ctx, s.tree(head, s.cached), updates)
		return err
	})
	if err != nil {
		return nil, err
	}
	logger(ctx).V(1).Info("Saved the Pages of a fold", "root", fold.Root, "commits", fold.Commits)
	return s.Ask(ctx, head, v1alpha1.ManagerRequest{Fold: &fold})
}
