package journal

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/provenance"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Restore checks the state that a head of this kind and name is created with, and marks it as unverified.
func Restore(kind v1alpha1.EntityKind, name string, state *v1alpha1.State) (*v1alpha1.State, error) {
	if err := CheckStateFormat(state); err != nil {
		return nil, err
	}
	if err := naming.CheckID("state.id", state.ID); err != nil {
		return nil, err
	}
	subject := v1alpha1.Subject{Kind: kind, Name: name, ID: state.ID}
	isStranger := func(page string) bool { return state.Bucket == "" || !naming.IsStagedFor(subject, page) }
	switch staged := StagedPages(state); {
	case state.Bucket != "" && naming.CheckID("", state.Bucket) != nil:
		return nil, naming.CheckID("state.bucket", state.Bucket)
	case len(staged) > 1 || slices.ContainsFunc(staged, isStranger):
		return nil, refusal.Invalid("state.journal", "has staged commits that this entity cannot have made")
	case state.Name != name:
		return nil, refusal.Invalid("state.name",
			"is %q, not %q. To start a new entity, remove state; to copy one, export and restore it", state.Name, name)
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

// Verified ends a restore.
func Verified(state *v1alpha1.State) *v1alpha1.State {
	next := *state
	next.Restoring = false
	return &next
}

// WarnOfSharedID returns a warning if one of the other heads of its kind and namespace has a restored state's id.
func WarnOfSharedID(restored *v1alpha1.State, others []v1alpha1.Head) []string {
	for _, other := range others {
		kind, name := other.EntityKind(), other.GetName()
		if other.GetState().ID == restored.ID && name != restored.Name && other.GetDeletionTimestamp() == nil {
			return []string{fmt.Sprintf("%s %q has the same id as %q, so each accepts a basis that was read from the "+
				"other; delete one of them, or restore into another namespace", kind, name, restored.Name)}
		}
	}
	return nil
}

// CheckRestoredBytes refuses to restore an entity that is larger than this manager lets any entity grow.
func (p Places) CheckRestoredBytes(settings v1alpha1.Settings, state *v1alpha1.State) error {
	if limit := p.MaxEntityBytes(settings, state); state.Bytes > limit {
		return refusal.TooLarge("", "%q would hold at least %d bytes; the limit is %d. To restore it, %s",
			state.Name, state.Bytes, limit, RaiseLimit(StaysInBucket(settings, state)))
	}
	return nil
}

// checkJournal refuses a journal whose commits leave a gap, or belong to the other kind of entity.
func checkJournal(kind v1alpha1.EntityKind, state *v1alpha1.State) error {
	sequence := ArchivedSequence(state)
	for i, commit := range state.Journal {
		steps := int64(len(commit.Changes))
		if len(commit.Messages) > 0 || commit.StartSegment != nil || commit.Start != nil && erases(commit) {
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

// IsUnadmitted reports whether a stored head got its state while no webhook was configured, as in the restore of a
// whole cluster, and is not marked as restoring yet.
//
// Once that mark is stored, the head never looks unadmitted again: storing it raises the generation, and after any
// write that passes the webhook, no writer owns state in managedFields.
func IsUnadmitted(head metav1.Object, state *v1alpha1.State) bool {
	switch {
	case state.Restoring || head.GetDeletionTimestamp() != nil:
		return false
	case provenance.IsOwned(head, "state"):
		return true
	}
	// At generation 1 the state is the one that the head was created with.
	return head.GetGeneration() == 1 && (!couldBeNew(state) || provenance.HasEarlierWrite(head))
}

// couldBeNew reports whether the write that starts an entity could have left this state.
// Only a fold sets a root, and the commits of one write have one time.
func couldBeNew(state *v1alpha1.State) bool {
	commits := state.Journal
	return state.Root == "" && (len(commits) == 0 || commits[0].Time.Equal(&commits[len(commits)-1].Time))
}

// MarkUnadmitted marks a head that was just read as restoring, in memory, if the webhook never saw it.
// Its reader then waits for the verification even before the mark is stored.
func MarkUnadmitted(head v1alpha1.Head) {
	if state := head.GetState(); state != nil && IsUnadmitted(head, state) {
		*state = *Unverified(state)
	}
}
