package journal

import (
	"slices"
	"sort"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Folded is the sequence up to which the archive holds the entity.
func Folded(state *v1alpha1.State) int64 {
	if len(state.Journal) == 0 {
		return state.Sequence
	}
	return state.Journal[0].StartSequence
}

// HasDelete reports whether any of the commits deletes an item.
func HasDelete(commits []v1alpha1.Commit) bool {
	return slices.ContainsFunc(commits, func(c v1alpha1.Commit) bool {
		return slices.ContainsFunc(c.Changes, func(change v1alpha1.CommittedChange) bool { return change.Action == v1alpha1.ActionDelete })
	})
}

// NeedsFold reports whether the journal is large, holds text to erase, or has more commits than
// there may be Records, which are pruned only once folded.
func NeedsFold(state *v1alpha1.State, historyLimit int) bool {
	return Size(state.Journal) > foldBytes || HasDelete(state.Journal) || historyLimit > 0 && len(state.Journal) > historyLimit
}

// FoldDueSince is the time of the commit with which the journal came to need a fold, or false if it needs none.
func FoldDueSince(state *v1alpha1.State, historyLimit int) (time.Time, bool) {
	first := sort.Search(len(state.Journal), func(i int) bool {
		return NeedsFold(&v1alpha1.State{Journal: state.Journal[:i+1]}, historyLimit)
	})
	if first == len(state.Journal) {
		return time.Time{}, false
	}
	return state.Journal[first].Time.Time, true
}

// ApplyFold swaps the root and trims the journal. Between folds a journal only grows,
// so the old root alone proves that its first commits are the ones that were folded.
func ApplyFold(subject v1alpha1.Subject, state *v1alpha1.State, fold v1alpha1.Fold) (*v1alpha1.State, error) {
	if err := CheckUsable(state); err != nil {
		return nil, err
	}
	if fold.From != state.Root || !naming.IsPageOf(subject, fold.Root) {
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "from", "the root is now %q; fold again from there", state.Root)
	}
	if fold.Commits < 1 || int(fold.Commits) > len(state.Journal) || naming.Fold(fold.Root) != naming.Fold(state.Root)+1 {
		return nil, refusal.Invalid("", "is not the next fold of a journal of %d commits", len(state.Journal))
	}
	next := *state
	next.Root, next.Journal = fold.Root, state.Journal[fold.Commits:]
	next.Unrecorded = max(state.Unrecorded, fold.Unrecorded)
	if HasDelete(state.Journal[:fold.Commits]) {
		next.ErasedByFold = naming.Fold(fold.Root)
	}
	return &next, nil
}

// Fate is what becomes of a Page that the archive does not use.
type Fate int

// The fates of unused Pages.
const (
	// Keep is for a Page of a fold that may be about to commit.
	Keep Fate = iota
	// Wait is for one that a reader of an earlier root may still need.
	Wait
	// Delete is for one that has had its grace, or gets none because it may hold deleted text.
	Delete
)

// FateOfUnused decides about a Page that state's root does not refer to.
func FateOfUnused(state *v1alpha1.State, page string, graceIsOver bool) Fate {
	switch fold := naming.Fold(page); {
	case fold > naming.Fold(state.Root):
		return Keep
	case graceIsOver || fold <= state.ErasedByFold:
		return Delete
	}
	return Wait
}
