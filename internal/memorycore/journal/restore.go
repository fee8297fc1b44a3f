package journal

import (
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// CheckFormat refuses a state that a later version of Mnemo wrote, which this one might misread or cut short,
// and the remains of a deleted entity.
func CheckFormat(state *v1alpha1.State) error {
	if IsRemains(state) {
		return refusal.Invalid("state.format", "is 0, as in what is left of a deleted entity; there is nothing to read or restore")
	}
	if state.Format != Format {
		return refusal.Invalid("state.format", "is %d, and this version of Mnemo reads %d; upgrade it", state.Format, Format)
	}
	return nil
}

// CheckUsable refuses a state whose content cannot be relied on yet.
func CheckUsable(state *v1alpha1.State) error {
	if state.Restoring {
		return refusal.New(v1alpha1.ReasonBusy, "", "%q is being restored and is not verified yet; try again", state.Name)
	}
	return CheckFormat(state)
}

// Restore checks the state that a head of this kind and name is created with, and marks it as unverified.
func Restore(kind v1alpha1.EntityKind, name string, state *v1alpha1.State) (*v1alpha1.State, error) {
	if err := CheckFormat(state); err != nil {
		return nil, err
	}
	if err := naming.CheckID("state.id", state.ID); err != nil {
		return nil, err
	}
	subject := v1alpha1.Subject{Kind: kind, Name: name, ID: state.ID}
	switch {
	case state.Name != name:
		return nil, refusal.Invalid("state.name", "is %q, not %q. To start a new entity, remove state; to copy one, export and restore it", state.Name, name)
	case state.Root != "" && !naming.IsPageOf(subject, state.Root):
		return nil, refusal.Invalid("state.root", "is not a Page of this entity")
	case (state.Contract != nil) != (kind == v1alpha1.KindMemories):
		return nil, refusal.Invalid("state.contract", "must be set for Memories, and only for them")
	case state.Sequence < 0 || state.Sequence > MaxSequence || state.Count < 0:
		return nil, refusal.Invalid("state", "has an impossible sequence or count")
	}
	if err := checkJournal(kind, state); err != nil {
		return nil, err
	}
	return Unverified(state), nil
}

// Unverified marks a state as just restored.
func Unverified(state *v1alpha1.State) *v1alpha1.State {
	next := *state
	next.Restoring, next.RestoredAt = true, state.Sequence
	return &next
}

// WarnOfSharedID returns a warning if one of the other heads of its kind and namespace has a restored state's id.
func WarnOfSharedID(restored *v1alpha1.State, others []v1alpha1.Head) []string {
	for _, other := range others {
		if other.GetState().ID == restored.ID && other.GetName() != restored.Name && other.GetDeletionTimestamp() == nil {
			return []string{fmt.Sprintf("%s %q has the same id as %q, so each accepts a basis that was read from the other; "+
				"delete one of them, or restore into another namespace", other.EntityKind(), other.GetName(), restored.Name)}
		}
	}
	return nil
}

// CheckRestoredBytes refuses to restore an entity that is larger than any may grow here.
func CheckRestoredBytes(state *v1alpha1.State, maxEntityBytes int64) error {
	if state.Bytes > maxEntityBytes {
		return refusal.New(v1alpha1.ReasonTooLarge, "", "%q would hold at least %d bytes; the limit is %d. Raise the manager's --max-entity-bytes",
			state.Name, state.Bytes, maxEntityBytes)
	}
	return nil
}

func checkJournal(kind v1alpha1.EntityKind, state *v1alpha1.State) error {
	sequence := ArchivedSequence(state)
	for i, commit := range state.Journal {
		steps := int64(len(commit.Changes))
		if len(commit.Messages) > 0 || commit.StartSegment != nil {
			steps = 1
		}
		wrongKind := (commit.Start != nil) != (kind == v1alpha1.KindTranscript)
		if wrongKind || commit.StartSequence != sequence || commit.Sequence != sequence+steps {
			return refusal.At("state.journal", i, refusal.Invalid("", "does not follow from sequence %d", sequence))
		}
		sequence = commit.Sequence
	}
	if sequence != state.Sequence {
		return refusal.Invalid("state.sequence", "is %d, but the journal ends at %d", state.Sequence, sequence)
	}
	return nil
}

// Verified ends a restore.
func Verified(state *v1alpha1.State) *v1alpha1.State {
	next := *state
	next.Restoring = false
	return &next
}
