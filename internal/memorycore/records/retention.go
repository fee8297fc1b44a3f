package records

import (
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	defaultLimit      = 200
	maxLimit          = 100_000
	maxMetadataFields = 32
)

// Limit is the number of Records that an entity keeps.
func Limit(settings v1alpha1.Settings) int {
	if settings.History == nil || settings.History.Limit == nil {
		return defaultLimit
	}
	return int(*settings.History.Limit)
}

// CheckHistory refuses settings out of range. The CRD's schema would too, but with a 422,
// which makes some tools delete the object and create it again.
func CheckHistory(settings v1alpha1.Settings) error {
	if limit := Limit(settings); limit < 0 || limit > maxLimit {
		return refusal.Invalid("history.limit", "must be from 0 to %d", maxLimit)
	}
	if settings.History == nil {
		return nil
	}
	if len(settings.History.MetadataFields) > maxMetadataFields {
		return refusal.New(v1alpha1.ReasonTooLarge, "history.metadataFields", "may name at most %d fields", maxMetadataFields)
	}
	for i, name := range settings.History.MetadataFields {
		if err := value.CheckName("", name); err != nil {
			return refusal.At("history.metadataFields", i, err)
		}
	}
	return nil
}

// Surplus picks, from the sequences of an entity's Records, those that its limit prunes. One above
// the folded sequence stays, since its commit is still in the journal and would be recorded again.
func Surplus(sequences []int64, limit int, folded int64) []int64 {
	oldest := slices.Sorted(slices.Values(sequences))[:max(0, len(sequences)-limit)]
	return slices.DeleteFunc(oldest, func(sequence int64) bool { return sequence > folded && limit > 0 })
}

// Erase takes the values and reasons of deleted items out of a Record, and reports whether it changed.
// Created holds the creation sequence of each of its items that exists, at the Record's sequence or later.
func Erase(spec *v1alpha1.RecordSpec, created map[string]int64) bool {
	changed := false
	start := spec.Sequence - int64(len(spec.Changes))
	for i, change := range spec.Changes {
		// An item created after the change only shares the key, and so the id, of a deleted one.
		since, exists := created[change.MemoryID]
		if change.Erased || exists && since <= start+int64(i)+1 {
			continue
		}
		spec.Changes[i] = v1alpha1.RecordedChange{Action: change.Action, MemoryID: change.MemoryID, Key: change.Key, Erased: true}
		changed = true
	}
	return changed
}
