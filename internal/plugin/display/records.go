package display

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

// Record is a commit, or a step of a host's call tree.
type Record struct {
	Name      string              `json:"name"`
	Type      v1alpha1.RecordType `json:"type"`
	Subject   *v1alpha1.Subject   `json:"subject,omitempty"`
	Sequence  int64               `json:"sequence,omitempty"`
	Time      time.Time           `json:"time,omitzero"`
	User      string              `json:"user,omitempty"`
	Origin    *v1alpha1.Origin    `json:"origin,omitempty"`
	Parent    string              `json:"parent,omitempty"`
	Changes   []shape.Change      `json:"changes,omitempty"`
	Range     *v1alpha1.Range     `json:"range,omitempty"`
	Indexes   []int64             `json:"indexes,omitempty"`
	Retracted *v1alpha1.Range     `json:"retracted,omitempty"`
	Step      *Step               `json:"custom,omitempty"`
}

// Step is the content of a Custom Record.
type Step struct {
	Title string          `json:"title,omitempty"`
	JSON  json.RawMessage `json:"json,omitempty"`
	Start time.Time       `json:"start,omitzero"`
	End   time.Time       `json:"end,omitzero"`
}

// History is a list of Records.
type History struct {
	Records []Record `json:"records"`
}

// HistoryOf decodes Records that are in the order of their commits, and gives each update the value before it.
func HistoryOf(records []v1alpha1.Record) (History, error) {
	history := History{make([]Record, len(records))}
	latest := map[string]*value.Value{}
	for i, record := range records {
		shown := withoutChanges(record)
		for _, c := range record.Spec.Changes {
			change := shape.Change{Action: c.Action, ID: c.MemoryID, Key: c.Key, Reason: c.Reason, Erased: c.Erased}
			if change.Omitted = c.Omitted; c.Omitted {
				change.At, change.ExpiresAt = value.TimeOf(c.At), value.TimeOf(c.ExpiresAt)
				delete(latest, c.MemoryID)
			} else if !c.Erased {
				v, err := value.Decode(c.Value)
				if err != nil {
					return history, fmt.Errorf("record/%s: %w", record.Name, err)
				}
				change.Content, change.Metadata = v.Content, v.Metadata
				change.At, change.ExpiresAt = value.TimeOf(c.At), value.TimeOf(c.ExpiresAt)
				if c.Action == v1alpha1.ActionUpdate {
					change.Previous = latest[c.MemoryID]
				}
				latest[c.MemoryID] = &v
			}
			shown.Changes = append(shown.Changes, change)
		}
		history.Records[i] = shown
	}
	return history, nil
}

func withoutChanges(record v1alpha1.Record) Record {
	spec := record.Spec
	shown := Record{
		Name: record.Name, Type: spec.Type, Subject: spec.Subject, Sequence: spec.Sequence, Time: utc(spec.Time),
		User: spec.User, Origin: spec.Origin, Parent: spec.Parent,
		Range: spec.Range, Indexes: spec.Indexes, Retracted: spec.Retracted,
	}
	if custom := spec.Custom; custom != nil {
		shown.Step = &Step{custom.Title, json.RawMessage(custom.JSON), utc(custom.Start), utc(custom.End)}
	}
	return shown
}

// utc is the zero time for nil.
func utc(t *metav1.MicroTime) time.Time { return cmp.Or(t, &metav1.MicroTime{}).UTC() }
