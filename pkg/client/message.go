package client

import (
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// A Message is what is appended: a Role and Content, or a provider's Format and exact JSON.
type Message = v1alpha1.Message

// Role is the speaker of a message.
type Role = v1alpha1.Role

// A MessageRef names one message for ever. It is a plain value that can be stored.
type MessageRef struct {
	// ID is the transcript's UUID.
	ID    string `json:"id"`
	Index int64  `json:"index"`
}

// Range returns the reference to the range of just this message.
func (r MessageRef) Range() RangeRef { return RangeRef{ID: r.ID, Start: r.Index, Count: 1} }

// A RangeRef names consecutive messages for ever. It is a plain value that can be stored.
type RangeRef struct {
	// ID is the transcript's UUID.
	ID    string `json:"id"`
	Start int64  `json:"start"`
	Count int64  `json:"count"`
}

// End is the index after the range's last message.
func (r RangeRef) End() int64 { return r.Start + r.Count }

// A StoredMessage is a message at its place in a transcript, with what Mnemo derives from it.
type StoredMessage struct {
	Ref MessageRef `json:"ref"`
	// Time is when it was appended, to the second.
	Time time.Time `json:"time"`
	// Message is what was appended.
	Message Message `json:"message"`

	// Role is its speaker, in any format.
	Role Role `json:"role"`
	// Text is the text of its parts, one a line. Media is left out.
	Text string `json:"text,omitempty"`
	// ToolCalls holds the ids of the calls that it makes.
	ToolCalls []string `json:"toolCalls,omitempty"`
	// ToolResults holds the ids of the calls that it answers.
	ToolResults []string `json:"toolResults,omitempty"`
}

// storedMessage describes a message of the transcript with this id.
func storedMessage(id string, m transcript.Message) StoredMessage {
	content := transcript.Derive(m.Message)
	return StoredMessage{
		Ref: MessageRef{ID: id, Index: m.Index}, Time: m.Time, Message: m.Message,
		Role: content.Role, Text: content.Text(), ToolCalls: content.Calls(), ToolResults: content.Results(),
	}
}
