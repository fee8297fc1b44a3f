package records

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Version is an earlier value of an item, as far as its Record has it.
type Version struct {
	// Sequence is the Record's.
	Sequence int64
	Value    value.Value
	At       time.Time
	// Whole is false if the Record has only some of the metadata. Value then has the rest as it is now.
	Whole bool
}

// VersionAt returns what an item was at a sequence or, if that is 0, before its last change.
// History is the entity's, oldest first, and current is the item now.
func VersionAt(history []v1alpha1.Record, current memories.Item, sequence, latest int64) (Version, error) {
	if sequence < 0 || sequence > latest {
		return Version{}, refusal.Invalid("to", "must be from 1 to the collection's sequence, %d", latest)
	}
	changes := slices.DeleteFunc(OfItem(history, current.ID), func(r v1alpha1.Record) bool {
		return r.Spec.Sequence < current.CreatedSequence // those are of a deleted item with the same key
	})
	if sequence == 0 && len(changes) > 0 {
		last := changes[len(changes)-1].Spec.Sequence
		if !isComplete(history, last, latest) {
			return Version{}, errNotRecorded("the item's last change")
		}
		sequence = last - stepsOf(history, last)
	}
	if sequence > 0 && sequence < current.CreatedSequence || sequence == 0 && current.UpdatedAt.IsZero() {
		return Version{}, refusal.New(v1alpha1.ReasonTargetNotFound, "",
			"the item was created at sequence %d, and has no earlier value; delete it to undo that",
			current.CreatedSequence)
	}
	changes = slices.DeleteFunc(changes, func(r v1alpha1.Record) bool { return r.Spec.Sequence > sequence })
	if len(changes) == 0 || !isComplete(history, changes[len(changes)-1].Spec.Sequence, sequence) {
		return Version{}, errNotRecorded("that value")
	}
	return versionOf(changes[len(changes)-1].Spec, current.Value)
}

func errNotRecorded(what string) error {
	return refusal.New(v1alpha1.ReasonTargetNotFound, "", "the Records do not show %s: some were pruned or never "+
		"written. Name the sequence of a Record that the item's history still has", what)
}

// stepsOf is how far the commit that reached a sequence raised it.
func stepsOf(history []v1alpha1.Record, sequence int64) int64 {
	at := slices.IndexFunc(history, func(r v1alpha1.Record) bool { return r.Spec.Sequence == sequence })
	return int64(len(history[at].Spec.Changes))
}

// isComplete reports whether history has every commit after one sequence and up to another.
func isComplete(history []v1alpha1.Record, after, upTo int64) bool {
	for _, record := range history {
		if record.Spec.Sequence-int64(len(record.Spec.Changes)) == after {
			after = record.Spec.Sequence
		}
	}
	return after >= upTo
}

func versionOf(spec v1alpha1.RecordSpec, current value.Value) (Version, error) {
	change := spec.Changes[0]
	if change.Erased {
		return Version{}, errNotRecorded("that value")
	}
	if change.Omitted {
		return Version{}, refusal.New(v1alpha1.ReasonTargetNotFound, "",
			"that value came in a write that was too large for etcd, so its Record does not hold it")
	}
	v, err := value.Decode(change.Value)
	if err == nil && !change.Whole {
		v.Metadata, err = overlay(current.Metadata, v.Metadata)
	}
	at := cmp.Or(value.TimeOf(change.At), ptr.Deref(spec.Time, metav1.MicroTime{}).UTC().Truncate(time.Second))
	return Version{Sequence: spec.Sequence, Value: v, At: at, Whole: change.Whole}, err
}

// overlay returns the current metadata with the members that a Record has of an earlier one.
func overlay(current, recorded json.RawMessage) (json.RawMessage, error) {
	if recorded == nil {
		return current, nil
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(current, &members) // metadata that is absent or not an object has no members
	if err := json.Unmarshal(recorded, &members); err != nil {
		return nil, err
	}
	return value.Canonical([]byte(value.Marshal(members)))
}
