// Package records holds the rules of Records: what one shows of a commit, what erasure takes
// from it, which ones are kept, what a Custom one may hold, and the tree that they form.
package records

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Due lists the commits of the journal after a sequence that should have a Record.
func Due(state *v1alpha1.State, settings v1alpha1.Settings, after int64) []v1alpha1.Commit {
	if Limit(settings) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(state.Journal), func(c v1alpha1.Commit) bool {
		return c.Sequence == c.StartSequence || c.Sequence <= max(after, state.RestoredAt)
	})
}

// ForCommit is the Record of a commit that changed something.
func ForCommit(head v1alpha1.Head, commit v1alpha1.Commit) (*v1alpha1.Record, error) {
	return forCommit(head, commit, head.GetSettings())
}

// WithWholeValues is ForCommit as if the entity's Records kept whole values.
func WithWholeValues(head v1alpha1.Head, commit v1alpha1.Commit) (*v1alpha1.Record, error) {
	whole := &v1alpha1.History{MetadataFields: []string{journal.WholeValues}}
	return forCommit(head, commit, v1alpha1.Settings{History: whole})
}

// StartSequence is the entity's sequence before the commit of a Record.
func StartSequence(spec v1alpha1.RecordSpec) int64 {
	return spec.Sequence - max(int64(len(spec.Changes)), 1)
}

// Size is about how many bytes a commit's Record holds.
func Size(spec v1alpha1.RecordSpec) int {
	const perRecord, perChange, perIndex = 700, 100, 8
	size := perRecord + perIndex*len(spec.Indexes)
	for _, c := range spec.Changes {
		size += perChange + len(c.Key) + len(c.Reason) + len(c.Content) + len(c.Metadata) + len(c.JSON)
	}
	return size
}

func forCommit(head v1alpha1.Head, commit v1alpha1.Commit, settings v1alpha1.Settings) (*v1alpha1.Record, error) {
	subject := naming.Subject(head)
	record := &v1alpha1.Record{Spec: v1alpha1.RecordSpec{
		Subject: &subject, Sequence: commit.Sequence, Time: &commit.Time, User: commit.User,
	}}
	record.Namespace, record.Name = head.GetNamespace(), naming.RecordName(subject, commit.Sequence)
	record.Labels = naming.RecordLabels(subject, commit.Sequence)
	spec := &record.Spec
	if commit.Origin != nil {
		spec.Origin, spec.Parent = commit.Origin.DeepCopy(), commit.Origin.Parent
		maps.Copy(record.Labels, parentLabels(spec.Parent))
	}
	switch {
	case commit.StartSegment != nil:
		spec.Type = v1alpha1.RecordSegmentStarted
		spec.Range = &v1alpha1.Range{Start: commit.StartSegment.At, Count: *commit.Start - commit.StartSegment.At}
	case len(commit.Redactions) > 0:
		spec.Type = v1alpha1.RecordMessagesRedacted
		for _, r := range commit.Redactions {
			spec.Indexes = append(spec.Indexes, r.Index)
		}
	case commit.Retracted != nil:
		spec.Type, spec.Retracted = v1alpha1.RecordMessagesRetracted, new(*commit.Retracted)
	case commit.Start != nil:
		spec.Type = v1alpha1.RecordMessagesAppended
		spec.Range = &v1alpha1.Range{Start: *commit.Start, Count: int64(len(commit.Messages))}
	default:
		spec.Type = v1alpha1.RecordMemoriesChanged
	}
	for _, change := range commit.Changes {
		recorded := v1alpha1.RecordedChange{Action: change.Action, MemoryID: change.MemoryID, Key: change.Key}
		recorded.Erased = change.Action == v1alpha1.ActionDelete
		recorded.Omitted = change.Value == nil && !recorded.Erased
		recorded.At, recorded.ExpiresAt = change.At.DeepCopy(), change.ExpiresAt.DeepCopy()
		if change.Value != nil {
			v, err := value.Decode(*change.Value)
			if err != nil {
				return nil, err
			}
			recorded.Value, recorded.Reason = Project(v, settings).Encode(), change.Reason
			recorded.Whole = keepsWholeValues(settings)
		}
		spec.Changes = append(spec.Changes, recorded)
	}
	return record, nil
}

// Packed is a commit's Record as it is to be stored.
func Packed(record v1alpha1.Record) *v1alpha1.Record {
	isOmitted := func(c v1alpha1.RecordedChange) bool { return c.Omitted }
	if spec := &record.Spec; len(spec.Changes) >= journal.PackedFrom && slices.ContainsFunc(spec.Changes, isOmitted) {
		spec.Changes, spec.PackedChanges = nil, value.Marshal(spec.Changes)
	}
	return &record
}

// Project is a value as Records show it: its content, and only the metadata that history.metadataFields names.
func Project(v value.Value, settings v1alpha1.Settings) value.Value {
	if keepsWholeValues(settings) {
		return v
	}
	projected := value.Value{Content: v.Content}
	if settings.History == nil || len(settings.History.MetadataFields) == 0 {
		return projected
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(v.Metadata, &members) // metadata that is absent or not an object has no members
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool {
		return !slices.Contains(settings.History.MetadataFields, name)
	})
	if len(members) > 0 {
		projected.Metadata = json.RawMessage(value.Marshal(members))
	}
	return projected
}

func keepsWholeValues(settings v1alpha1.Settings) bool {
	return settings.History != nil && slices.Contains(settings.History.MetadataFields, journal.WholeValues)
}

// History is an entity's Records, oldest first, as they will be once the manager has caught up with head. It adds the
// Records of the journal that are not stored yet, and erases the text of each item that a Record shows as deleted.
// The stored Records must have been read after head, and History may change them.
func History(head v1alpha1.Head, stored []v1alpha1.Record) ([]v1alpha1.Record, error) {
	history := stored
	for _, commit := range Due(head.GetState(), head.GetSettings(), 0) {
		record, err := ForCommit(head, commit)
		if err != nil {
			return nil, err
		}
		history = append(history, *record)
	}
	bySequence := func(a, b v1alpha1.Record) int { return cmp.Compare(a.Spec.Sequence, b.Spec.Sequence) }
	slices.SortStableFunc(history, bySequence)
	history = slices.CompactFunc(history, func(a, b v1alpha1.Record) bool { return bySequence(a, b) == 0 })
	for i := range history {
		history[i].TypeMeta = recordType
	}
	EraseDeleted(history)
	return history, nil
}

// EraseDeleted erases the text of each item that a later one of the Records, which are in order, shows as deleted.
func EraseDeleted(history []v1alpha1.Record) {
	deleted := map[string]bool{}
	for i := range slices.Backward(history) {
		changes := history[i].Spec.Changes
		for j, change := range changes {
			if change.Action == v1alpha1.ActionDelete || deleted[change.MemoryID] {
				deleted[change.MemoryID] = true
				changes[j] = erased(change)
			}
		}
	}
}

// OfItem returns the Records that changed an item, each with that change alone.
func OfItem(history []v1alpha1.Record, id string) []v1alpha1.Record {
	isOfItem := func(c v1alpha1.RecordedChange) bool { return c.MemoryID == id }
	var narrowed []v1alpha1.Record
	for _, record := range history {
		if i := slices.IndexFunc(record.Spec.Changes, isOfItem); i >= 0 {
			record.Spec.Changes = []v1alpha1.RecordedChange{record.Spec.Changes[i]}
			narrowed = append(narrowed, record)
		}
	}
	return narrowed
}

// Erase takes the values and reasons of deleted items out of a Record, and reports whether it changed.
// Created holds the creation sequence of each of its items that still exists, read at the Record's sequence or later.
func Erase(spec *v1alpha1.RecordSpec, created map[string]int64) bool {
	changed := false
	start := StartSequence(*spec)
	for i, change := range spec.Changes {
		// An item created after the change only shares the key, and so the id, of a deleted one.
		since, exists := created[change.MemoryID]
		if change.Erased || exists && since <= start+int64(i)+1 {
			continue
		}
		spec.Changes[i] = erased(change)
		changed = true
	}
	return changed
}

func erased(change v1alpha1.RecordedChange) v1alpha1.RecordedChange {
	return v1alpha1.RecordedChange{Action: change.Action, MemoryID: change.MemoryID, Key: change.Key, Erased: true}
}
