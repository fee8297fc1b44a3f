package journal

import (
	"errors"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// readAttempts bounds how often one read starts, so that a stream of deletes cannot keep a reader busy for ever.
const readAttempts = 8

// ErrSuperseded means that content was swept while it was being read, because its head had moved on.
var ErrSuperseded = errors.New("the entity changed while it was read, and the older content is gone; read it again")

// Reread calls read, which must start from the current head, until it ends in anything but ErrSuperseded.
// If that takes too many attempts, the answer is Busy.
func Reread(read func() error) error {
	for range readAttempts {
		if err := read(); !errors.Is(err, ErrSuperseded) {
			return err
		}
	}
	return refusal.New(v1alpha1.ReasonBusy, "",
		"the content changed each of the %d times that it was read; try again", readAttempts)
}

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
