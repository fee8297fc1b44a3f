package journal

import (
	"slices"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Outcome is what one accepted request did. It holds no text, and nothing of other requests.
// The data API sends it as JSON, so a field is never renamed or taken away.
type Outcome struct {
	// Receipt is that of the request, fixed or not. If nothing changed, its two sequences are equal.
	Receipt v1alpha1.Receipt `json:"receipt"`
	// Replayed means that an earlier request with the same operation made the receipt.
	Replayed bool `json:"replayed,omitempty"`
	// Changes has one element for each of the receipt's, unless the request was replayed.
	Changes []ChangeOutcome `json:"changes,omitempty"`
	// ResourceVersion is the head's, unless a later request of the same write made a commit.
	ResourceVersion string `json:"resourceVersion,omitempty"`
	// JournalFull means that the next write will be Busy until a fold.
	JournalFull bool `json:"journalFull,omitempty"`
}

// ChangeOutcome is what a change did to its item. For a put, the action is create or update.
type ChangeOutcome struct {
	Action    v1alpha1.Action `json:"action"`
	Key       string          `json:"key,omitempty"`
	At        time.Time       `json:"at,omitzero"`
	ExpiresAt time.Time       `json:"expiresAt,omitzero"`
}

// Outcomes tells what each request of an accepted write did, given the head after it. The requests must have ids that
// no other request had. A replay's receipt is left for the caller to look up.
//
// It goes backwards, since a request that made no commit saw the sequence at which the next commit started.
func Outcomes(head v1alpha1.Head, requests []v1alpha1.Request) []Outcome {
	state, version := head.GetState(), head.GetResourceVersion()
	commits := map[string]*v1alpha1.Commit{}
	for i := range state.Journal {
		commits[state.Journal[i].RequestID] = &state.Journal[i]
	}
	outcomes, full := make([]Outcome, len(requests)), IsFull(state)
	sequence, count := state.Sequence, state.Count
	for i, request := range slices.Backward(requests) {
		out := Outcome{ResourceVersion: version, JournalFull: full}
		commit := commits[request.RequestID]
		if commit != nil {
			sequence, count, version = commit.StartSequence, count-int64(len(commit.Messages)), ""
		} else {
			out.Replayed = request.Operation != nil
			commit = &v1alpha1.Commit{StartSequence: sequence, Sequence: sequence}
			if head.EntityKind() == v1alpha1.KindTranscript {
				commit.Start = new(count)
			}
		}
		out.Receipt = ReceiptOf(state.ID, *commit)
		for _, c := range commit.Changes {
			change := ChangeOutcome{c.Action, c.Key, value.TimeOf(c.At), value.TimeOf(c.ExpiresAt)}
			out.Changes = append(out.Changes, change)
		}
		outcomes[i] = out
	}
	return outcomes
}
