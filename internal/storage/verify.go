package storage

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// Walk gives the sink everything that the entity holds but its vectors, in one pass over its Pages.
func (s *Snapshot) Walk(ctx context.Context, sink backup.Sink) error {
	header := backup.HeaderOf(s.Head)
	return s.each(ctx, func(entry journal.Entry) error { return backup.Feed(sink, header, entry) })
}

func (s *Snapshot) each(ctx context.Context, take func(journal.Entry) error) error {
	for entry, err := range scan(ctx, s, s.tree.ReadingAhead().Scan, "", afterAll, unparsed) {
		if isVector := s.State.Vectors != nil && vector.All.Holds(entry.Key); err == nil && !isVector {
			err = take(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Verify reads every Page of head past the cache, and makes each check that a restore makes of an export.
// Contracts holds the head's contract, if that exists.
func (s *Store) Verify(ctx context.Context, head v1alpha1.Head, contracts memories.Contracts) (backup.Counts, error) {
	checker, err := backup.NewChecker(backup.HeaderOf(head), contracts, func(journal.Entry) error { return ctx.Err() })
	if err == nil {
		checker.Workers = runtime.GOMAXPROCS(0)
		err = s.UncachedSnapshot(head).check(ctx, checker)
	}
	// The checker calls a fault Invalid, as it would in an export. In stored content, the same fault is corruption.
	if wrong, ok := errors.AsType[*refusal.Error](err); ok && wrong.Reason == v1alpha1.ReasonInvalid {
		logger(ctx).Info("Reporting stored content that fails a check as corrupt", "field", wrong.Field)
		err = refusal.New(v1alpha1.ReasonCorrupt, wrong.Field, "%s", wrong.Message)
	}
	return checker.Counts(), err
}

func (s *Snapshot) check(ctx context.Context, checker *backup.Checker) error {
	err := s.each(ctx, checker.Add)
	if err := cmp.Or(checker.Flush(), err); err != nil {
		return err
	}
	count, bytes, err := s.Retracting(ctx)
	if err != nil {
		return err
	}
	folded := *s.State
	folded.Retracted, folded.Bytes = folded.Retracted+count, folded.Bytes-bytes
	return checker.Matches(&folded)
}
