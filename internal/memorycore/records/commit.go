// Package records holds the rules of Records: what one shows of a commit, what erasure takes
// from it, which ones are kept, what a Custom one may hold, and the tree that they form.
package records

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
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
	subject := naming.Subject(head)
	record := &v1alpha1.Record{
		ObjectMeta: metav1.ObjectMeta{Namespace: head.GetNamespace(), Name: naming.Record(subject, commit.Sequence), Labels: naming.RecordLabels(subject, commit.Sequence)},
		Spec:       v1alpha1.RecordSpec{Subject: &subject, Sequence: commit.Sequence, Time: &commit.Time, User: commit.User, Origin: commit.Origin.DeepCopy()},
	}
	spec := &record.Spec
	if commit.Origin != nil {
		spec.Parent = commit.Origin.Parent
		maps.Copy(record.Labels, ParentLabels(spec.Parent))
	}
	switch {
	case commit.StartSegment != nil:
		spec.Type, spec.Range = v1alpha1.RecordSegmentStarted, &v1alpha1.Range{Start: commit.StartSegment.At, Count: *commit.Start - commit.StartSegment.At}
	case commit.Start != nil:
		spec.Type, spec.Range = v1alpha1.RecordMessagesAppended, &v1alpha1.Range{Start: *commit.Start, Count: int64(len(commit.Messages))}
	default:
		spec.Type = v1alpha1.RecordMemoriesChanged
	}
	for _, change := range commit.Changes {
		recorded := v1alpha1.RecordedChange{Action: change.Action, MemoryID: change.MemoryID, Key: change.Key, Erased: change.Value == nil}
		if change.Value != nil {
			v, err := value.Decode(*change.Value)
			if err != nil {
				return nil, err
			}
			recorded.Value, recorded.Reason = Project(v, head.GetSettings()).Encode(), change.Reason
		}
		spec.Changes = append(spec.Changes, recorded)
	}
	return record, nil
}

// Project is a value as Records show it: its content, and only the metadata that history.metadataFields names.
func Project(v value.Value, settings v1alpha1.Settings) value.Value {
	projected := value.Value{Content: v.Content}
	var members map[string]json.RawMessage
	if settings.History == nil || len(settings.History.MetadataFields) == 0 || json.Unmarshal(v.Metadata, &members) != nil {
		return projected
	}
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool {
		return !slices.Contains(settings.History.MetadataFields, name)
	})
	if len(members) > 0 {
		projected.Metadata = json.RawMessage(value.Marshal(members))
	}
	return projected
}
