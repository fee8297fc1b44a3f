package records_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

// Whatever it has missed, an index that claims to cover a state knows each folded Record and each one to erase.
func TestAnIndexThatCoversAStateMissesNothing(t *testing.T) {
	covered := 0
	rapid.Check(t, func(t *rapid.T) {
		index, state := new(records.Catalog), &v1alpha1.State{}
		stored := map[int64]v1alpha1.RecordedChange{}
		deletedAt := map[string]int64{}
		var followed int64
		record := func() {
			for _, commit := range state.Journal {
				change := commit.Changes[0]
				if _, exists := stored[commit.Sequence]; !exists {
					stored[commit.Sequence] = v1alpha1.RecordedChange{MemoryID: change.MemoryID, Erased: change.Value == nil}
				}
			}
		}
		toErase := func() (sequences []int64) {
			for sequence, change := range stored {
				if at := deletedAt[change.MemoryID]; !change.Erased && sequence < at && at <= journal.ArchivedSequence(state) {
					sequences = append(sequences, sequence)
				}
			}
			return sequences
		}
		t.Repeat(map[string]func(*rapid.T){
			"commit": func(t *rapid.T) {
				change := v1alpha1.CommittedChange{MemoryID: fmt.Sprint(rapid.IntRange(0, 3).Draw(t, "item")), Value: &v1alpha1.Value{}}
				state.Sequence++
				if rapid.Bool().Draw(t, "delete") {
					change.Action, change.Value, deletedAt[change.MemoryID] = v1alpha1.ActionDelete, nil, state.Sequence
				}
				commit := v1alpha1.Commit{StartSequence: state.Sequence - 1, Sequence: state.Sequence, Changes: []v1alpha1.CommittedChange{change}}
				state.Journal = append(state.Journal, commit)
			},
			"follow": func(*rapid.T) {
				record()
				index.Follow(state, records.Due(state, v1alpha1.Settings{}, followed))
				followed = state.Sequence
			},
			"fold, perhaps by another manager": func(*rapid.T) { record(); state.Journal = nil },
			"new leader":                       func(*rapid.T) { index, followed = new(records.Catalog), 0 },
			"erase": func(t *rapid.T) {
				due, folded := toErase(), journal.ArchivedSequence(state)
				if index.Covers(state) {
					covered += len(due)
					for sequence := range maps.Keys(stored) {
						if sequence <= folded && !slices.Contains(index.Sequences(), sequence) {
							t.Fatalf("Record %d is unknown", sequence)
						}
						if slices.Contains(due, sequence) && (!slices.Contains(index.ToErase(folded), sequence) || !index.Deleted().Has(stored[sequence].MemoryID)) {
							t.Fatalf("Record %d would keep its text", sequence)
						}
					}
				}
				shown := map[int64]records.Summary{}
				for sequence, change := range stored {
					change.Erased = change.Erased || slices.Contains(due, sequence)
					stored[sequence] = change
					shown[sequence] = records.Summarize(v1alpha1.RecordSpec{Changes: []v1alpha1.RecordedChange{change}})
				}
				if !index.Covers(state) {
					index.Load(state, shown)
				}
				index.Erased(folded)
			},
		})
	})
	// Under -short, rapid tries too few cases to reach one.
	if covered == 0 && !testing.Short() {
		t.Error("no erasure went by the index")
	}
}
