// Package feed turns the versions of a head into the events of its log.
//
// Each commit is in the journal of the version that it made, so a feed that keeps up reads nothing else. One that
// resumes, or has fallen behind a fold, replays the commits that it missed from their Records. Where one of those is
// missing too, it says so with a new baseline.
package feed

import (
	"encoding/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

// Baseline is the event that says where an entity stands. It has no content, which the other routes give in pages.
func Baseline(head v1alpha1.Head, gap bool) shape.Event {
	state := head.GetState()
	event := shape.Event{Basis: shape.Basis{ID: state.ID, Sequence: state.Sequence}, Baseline: true, Gap: gap}
	if head.EntityKind() == v1alpha1.KindTranscript {
		event.Range = &v1alpha1.Range{Count: state.Count}
	}
	return event
}

// OfCommit is the event of a commit in head's journal, with everything that it wrote.
func OfCommit(head v1alpha1.Head, commit v1alpha1.Commit) (shape.Event, error) {
	record, err := records.WithWholeValues(head, commit)
	if err != nil {
		return shape.Event{}, err
	}
	event, err := ofRecord(record.Spec)
	for i := range event.Changes {
		event.Changes[i].Reason = commit.Changes[i].Reason
	}
	if err != nil || commit.Start == nil {
		return event, err
	}
	appended, err := transcript.MessagesOf(commit)
	if err != nil {
		return event, err
	}
	redacted, err := transcript.RedactedBy(commit)
	for _, m := range appended {
		event.Messages = append(event.Messages, messageOf(m))
	}
	for _, m := range redacted {
		event.Redacted = append(event.Redacted, messageOf(m))
	}
	return event, err
}

// ofRecord is as much of an event as a Record tells. That includes no message.
func ofRecord(spec v1alpha1.RecordSpec) (shape.Event, error) {
	event := shape.Event{
		Basis: shape.Basis{ID: spec.Subject.ID, Sequence: spec.Sequence}, Time: spec.Time.UTC(), User: spec.User,
		Range: spec.Range, StartsSegment: spec.Type == v1alpha1.RecordSegmentStarted, Retracted: spec.Retracted,
	}
	if spec.Origin != nil {
		event.Origin = *spec.Origin
	}
	for _, c := range spec.Changes {
		change := shape.Change{Action: c.Action, ID: c.MemoryID, Key: c.Key, Reason: c.Reason}
		change.Erased = c.Erased && c.Action != v1alpha1.ActionDelete
		change.Omitted, change.At, change.ExpiresAt = c.Omitted, value.TimeOf(c.At), value.TimeOf(c.ExpiresAt)
		if !c.Erased && !c.Omitted {
			v, err := value.Decode(c.Value)
			if err != nil {
				return event, err
			}
			change.Content, change.Metadata, change.Partial = v.Content, v.Metadata, !c.Whole
		}
		event.Changes = append(event.Changes, change)
	}
	return event, nil
}

func messageOf(m transcript.Message) shape.Message {
	content := transcript.Derive(m.Message)
	return shape.Message{
		Index: m.Index, Time: m.Time, Metadata: json.RawMessage(m.Metadata),
		Said: shape.Said{
			Role: string(content.Role), Content: content.Text(), Format: m.Format, Message: json.RawMessage(m.JSON),
		},
		Traits: shape.Traits{At: m.Happened(), ETag: m.ETag(), Redacted: m.Redacted},
	}
}
