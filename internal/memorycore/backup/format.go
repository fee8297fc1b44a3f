// Package backup is the export format, and every check that an entity's content is one that
// commits could have produced. Restoring and verifying share those checks.
//
// Content moves through a Sink in the archive's key order, so nothing here holds an entity's text.
package backup

import (
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Version is the only version of the format that is written or read.
const Version = 2

// The lists of an export.
const (
	listItems    = "items"
	listMessages = "messages"
	listReceipts = "receipts"
	listSegments = "segments"
)

var allLists = []string{listItems, listMessages, listReceipts, listSegments}

// lists names each kind's lists in the order of their archive keys.
var lists = map[v1alpha1.EntityKind][]string{
	v1alpha1.KindMemories:   {listItems, listReceipts},
	v1alpha1.KindTranscript: {listMessages, listReceipts, listSegments},
}

// Header is what an export says of an entity besides its lists. It has no name, namespace or
// time, so that equal entities give equal bytes.
type Header struct {
	Kind     v1alpha1.EntityKind      `json:"kind"`
	ID       string                   `json:"id"`
	Contract *v1alpha1.PinnedContract `json:"contract,omitempty"`
	Sequence int64                    `json:"sequence"`
	// DeclaredMessages keeps a manifest that is applied after a restore from appending its messages again.
	DeclaredMessages *v1alpha1.DeclaredMessages `json:"declaredMessages,omitempty"`
	Configuration
}

// HeaderOf describes a head.
func HeaderOf(head v1alpha1.Head) Header {
	state := head.GetState()
	return Header{head.EntityKind(), state.ID, state.Contract, state.Sequence, state.DeclaredMessages, configurationOf(head)}
}

// Counts is the length of each list. An export ends with it, so that a lost line is noticed.
type Counts struct {
	Items    int64 `json:"items,omitempty"`
	Messages int64 `json:"messages,omitempty"`
	Receipts int64 `json:"receipts,omitempty"`
	Segments int64 `json:"segments,omitempty"`
}

func (c *Counts) of(list string) *int64 {
	switch list {
	case listItems:
		return &c.Items
	case listMessages:
		return &c.Messages
	case listReceipts:
		return &c.Receipts
	}
	return &c.Segments
}

// Sink takes an entity's content, list by list, in the order of its methods.
type Sink interface {
	Item(memories.Item) error
	Message(transcript.Message) error
	Receipt(journal.StoredReceipt) error
	// Segment takes the first index of each segment but the first.
	Segment(start int64) error
}

// The lines of the lists hold values in their stored form, which tools such as jq leave exact.
type (
	itemLine struct {
		ID  string `json:"id"`
		Key string `json:"key,omitempty"`
		v1alpha1.Value
		CreatedSequence int64     `json:"createdSequence"`
		CreatedAt       time.Time `json:"createdAt"`
		UpdatedAt       time.Time `json:"updatedAt,omitzero"`
	}
	messageLine struct {
		Index int64 `json:"index"`
		v1alpha1.Message
		Time time.Time `json:"time"`
	}
	receiptLine struct {
		Operation     v1alpha1.Operation       `json:"operation"`
		Digest        string                   `json:"digest"`
		StartSequence int64                    `json:"startSequence"`
		Sequence      int64                    `json:"sequence"`
		Changes       []v1alpha1.ReceiptChange `json:"changes,omitempty"`
		Start         *int64                   `json:"start,omitempty"`
		Count         *int64                   `json:"count,omitempty"`
	}
)
