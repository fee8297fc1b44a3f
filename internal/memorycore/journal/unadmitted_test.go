package journal_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

func TestOnlyAHeadWithASignOfARestoreIsUnadmitted(t *testing.T) {
	created := time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)
	owning := func(fields, subresource string, before time.Duration) []metav1.ManagedFieldsEntry {
		at := metav1.NewTime(created.Add(-before))
		return []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(fields), Subresource: subresource, Time: &at}}
	}
	at := func(seconds ...int) (state v1alpha1.State) {
		for _, s := range seconds {
			state.Journal = append(state.Journal, v1alpha1.Commit{Time: metav1.NewMicroTime(created.Add(time.Duration(s) * time.Second))})
		}
		return state
	}
	for name, c := range map[string]struct {
		generation int64
		state      v1alpha1.State
		fields     []metav1.ManagedFieldsEntry
		want       bool
	}{
		"new, with two commits":         {1, at(0, 0), owning(`{"f:spec":{}}`, "", 30*time.Second), false},
		"new, with a label named state": {1, at(), owning(`{"f:metadata":{"f:labels":{"f:state":{}}}}`, "", 0), false},
		"new, with a status write":      {1, at(), owning(`{"f:state":{}}`, "status", 0), false},
		"folded in place":               {3, v1alpha1.State{Root: "root"}, nil, false},
		"restored through admission":    {1, v1alpha1.State{Root: "root", Restoring: true}, nil, false},
		"verified, with old fields":     {2, at(), owning(`{}`, "", time.Hour), false},
		"created with a root":           {1, v1alpha1.State{Root: "root"}, nil, true},
		"created with two writes":       {1, at(0, 1), nil, true},
		"created with old fields":       {1, at(), owning(`{}`, "", time.Hour), true},
		"edited with no webhook":        {2, at(), owning(`{"f:state":{}}`, "", 0), true},
	} {
		head := &metav1.ObjectMeta{Generation: c.generation, CreationTimestamp: metav1.NewTime(created), ManagedFields: c.fields}
		if got := journal.IsUnadmitted(head, &c.state); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
