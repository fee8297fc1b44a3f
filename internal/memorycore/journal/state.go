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

// NewState is the state of an entity that has just been created.
func NewState(subject v1alpha1.Subject) *v1alpha1.State {
	return &v1alpha1.State{Format: FirstFormat, ID: subject.ID, Name: subject.Name}
}

// Remains is the state that a deleted head is left with, since somebody else's finalizer may keep the head for ever.
// It has no text, but enough to find the entity's Pages and Records.
func Remains(state *v1alpha1.State) *v1alpha1.State {
	return &v1alpha1.State{
		Format: noFormat, ID: state.ID, Name: state.Name, Sequence: state.Sequence, Contract: state.Contract,
		Bucket: state.Bucket, Moving: state.Moving,
	}
}

// IsRemains reports whether a state is what Remains left.
func IsRemains(state *v1alpha1.State) bool { return state.Format == noFormat }

// CheckUsable refuses a state whose content cannot be relied on yet.
func CheckUsable(state *v1alpha1.State) error {
	if state.Restoring {
		return refusal.New(v1alpha1.ReasonBusy, "",
			"%q is being restored and is not verified yet; try again", state.Name)
	}
	return CheckStateFormat(state)
}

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
