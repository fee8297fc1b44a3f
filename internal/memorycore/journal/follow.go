package journal

import (
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Since lists the commits that moved the entity from a sequence to the state's. It returns false
// if the journal does not hold them all.
func Since(state *v1alpha1.State, sequence int64) ([]v1alpha1.Commit, bool) {
	commits := slices.DeleteFunc(slices.Clone(state.Journal), func(c v1alpha1.Commit) bool {
		return c.Sequence <= sequence || c.Sequence == c.StartSequence
	})
	if len(commits) == 0 {
		return nil, state.Sequence == sequence
	}
	return commits, commits[0].StartSequence == sequence
}
