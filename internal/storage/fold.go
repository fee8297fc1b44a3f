package storage

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// SaveFold writes the Pages that hold head's journal, which must not be empty, and returns the request that puts them
// in its place. The commits must have their Records by now; unrecorded is the last sequence that has none, or 0.
func (s *Store) SaveFold(ctx context.Context, head v1alpha1.Head, unrecorded int64) (*v1alpha1.Fold, error) {
	state, snapshot := head.GetState(), s.Snapshot(head)
	updates, err := snapshot.recent(ctx)
	if err != nil {
		return nil, err
	}
	fold := v1alpha1.Fold{From: state.Root, Commits: int32(len(state.Journal)), Unrecorded: unrecorded}
	if fold.Retracted, fold.RetractedBytes, err = snapshot.Retracting(ctx); err != nil {
		return nil, err
	}
	if fold.FirstExpiry, err = snapshot.firstExpiry(ctx); err != nil {
		return nil, err
	}
	err = s.SavePages(ctx, PlaceOf(head), func(w archive.Writer) (err error) {
		fold.Root, err = w.Fold(ctx, snapshot.tree, updates)
		return err
	})
	if err != nil {
		return nil, err
	}
	logger(ctx).V(1).Info("Saved the Pages of a fold", "root", fold.Root, "commits", fold.Commits)
	return &fold, nil
}

// firstExpiry is nil if no item expires. If the head alone shows that, it reads no Page.
func (s *Snapshot) firstExpiry(ctx context.Context) (*metav1.Time, error) {
	if _, possible := memories.NextExpiry(s.State); possible {
		for expiry, err := range s.Expiries(ctx) {
			return value.Timestamp(expiry.At), err
		}
	}
	return nil, nil
}
