package records

import (
	"cmp"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// History is an entity's Records, oldest first, as they will be once the manager has caught up with head:
// with those of the journal that are not stored yet, and without the text of the items that they show deleted.
// It takes over stored, which must have been read after head.
func History(head v1alpha1.Head, stored []v1alpha1.Record) ([]v1alpha1.Record, error) {
	history := stored
	for _, commit := range Due(head.GetState(), head.GetSettings(), 0) {
		record, err := ForCommit(head, commit)
		if err != nil {
			return nil, err
		}
		history = append(history, *record)
	}
	slices.SortStableFunc(history, func(a, b v1alpha1.Record) int { return cmp.Compare(a.Spec.Sequence, b.Spec.Sequence) })
	history = slices.CompactFunc(history, func(a, b v1alpha1.Record) bool { return a.Spec.Sequence == b.Spec.Sequence })

	deleted := map[string]bool{}
	for i := range slices.Backward(history) {
		history[i].TypeMeta = recordType
		changes := history[i].Spec.Changes
		for j, change := range changes {
			if deleted[change.MemoryID] = deleted[change.MemoryID] || change.Action == v1alpha1.ActionDelete; deleted[change.MemoryID] {
				changes[j] = v1alpha1.RecordedChange{Action: change.Action, MemoryID: change.MemoryID, Key: change.Key, Erased: true}
			}
		}
	}
	return history, nil
}

// OfItem returns the Records that changed an item, each with that change alone.
func OfItem(history []v1alpha1.Record, id string) []v1alpha1.Record {
	var narrowed []v1alpha1.Record
	for _, record := range history {
		if i := slices.IndexFunc(record.Spec.Changes, func(c v1alpha1.RecordedChange) bool { return c.MemoryID == id }); i >= 0 {
			record.Spec.Changes = []v1alpha1.RecordedChange{record.Spec.Changes[i]}
			narrowed = append(narrowed, record)
		}
	}
	return narrowed
}
