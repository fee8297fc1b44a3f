package memories_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func TestAnItemKeepsItsStoredForm(t *testing.T) {
	created, updated := time.Unix(1e9, 0).UTC(), time.Unix(1e9+1, 0).UTC()
	for text, item := range map[string]memories.Item{
		`{"content":"<a>","createdSequence":1,"createdAt":"2001-09-09T01:46:40Z"}`: {
			ID: subject.ID, Value: value.Value{Content: "<a>"}, CreatedSequence: 1, CreatedAt: created,
		},
		`{"key":"k","content":"b","metadata":{"n":null,"s":"\u007f"},"createdSequence":2,"createdAt":"2001-09-09T01:46:40Z","updatedAt":"2001-09-09T01:46:41Z"}`: {
			ID: subject.ID, Key: "k", Value: value.Value{Content: "b", Metadata: []byte("{\"n\":null,\"s\":\"\x7f\"}")},
			CreatedSequence: 2, CreatedAt: created, UpdatedAt: updated,
		},
	} {
		want := journal.Entry{Key: "i/" + subject.ID, Value: text}
		if got := item.Entry(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got, err := memories.ParseItem(want); err != nil || !reflect.DeepEqual(got, item) {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
	}
}
