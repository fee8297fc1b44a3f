package records_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func TestAnEarlierVersionComesOnlyFromRecordsThatProveIt(t *testing.T) {
	changed := func(sequence int64, changes ...v1alpha1.RecordedChange) v1alpha1.Record {
		return v1alpha1.Record{Spec: v1alpha1.RecordSpec{Sequence: sequence, Changes: changes}}
	}
	to := func(content, metadata string, whole bool) v1alpha1.RecordedChange {
		return v1alpha1.RecordedChange{MemoryID: "item", Value: v1alpha1.Value{Content: content, Metadata: []byte(metadata)}, Whole: whole}
	}
	other := v1alpha1.RecordedChange{MemoryID: "other"}
	history := []v1alpha1.Record{
		changed(1, other), changed(2, to("first", "", true)), changed(3, other),
		changed(5, other, to("second", `{"a":1}`, false)), changed(6, other), changed(8, to("third", "", false), other), changed(9, other),
	}
	current := memories.Item{ID: "item", CreatedSequence: 2, UpdatedAt: time.Unix(1, 0), Value: value.Value{Content: "third", Metadata: []byte(`{"a":2,"b":-0}`)}}
	for _, c := range []struct {
		to, missing int64
		want        string
	}{
		{0, 0, `{"content":"second","metadata":{"a":1,"b":-0}}`},
		{6, 0, `"second"`},
		{3, 0, `{"content":"first"}`},
		{3, 6, `"first"`},
		{1, 0, "was created at sequence 2"},
		{10, 0, "must be from 1"},
		{3, 2, "do not show that value"},
		{0, 5, "do not show that value"},
		{0, 6, "do not show that value"},
		{0, 8, "do not show the item's last change"},
	} {
		kept := slices.DeleteFunc(slices.Clone(history), func(r v1alpha1.Record) bool { return r.Spec.Sequence == c.missing })
		version, err := records.VersionAt(kept, current, c.to, 9)
		got := value.Marshal(version.Value)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("to %d without Record %d: got %s, want %s", c.to, c.missing, got, c.want)
		}
	}
}
