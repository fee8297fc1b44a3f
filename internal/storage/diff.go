package storage

import (
	"context"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// Diff is archive.Tree's Diff for the entries whose keys have a prefix, the journal's included.
func (s *Snapshot) Diff(ctx context.Context, old archive.Outline, prefix string, change func([]journal.Entry) error) (archive.Outline, error) {
	recent, err := s.recent()
	if err != nil {
		return old, err
	}
	return s.tree.Diff(ctx, old, prefix, prefix+"~", recent, change)
}

// Summarize is archive.Summary's Update for the entries of a Snapshot whose keys have a prefix, the journal's included.
func Summarize[T any](ctx context.Context, s *Snapshot, summary *archive.Summary[T], prefix string) ([]T, error) {
	recent, err := s.recent()
	if err != nil {
		return nil, err
	}
	return summary.Update(ctx, s.tree, prefix, prefix+"~", recent)
}
