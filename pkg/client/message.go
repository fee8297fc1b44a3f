package client

import (
	"slices"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// A Message is what is appended: a Role and Content, or a provider's Format and exact JSON.
// It may have an At, and Metadata, which is any JSON text and is kept exactly.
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

// A RangeRef names consecutive indexes for ever. It is a plain value that can be stored.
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
	// At is when it was said: what its writer gave, or else Time.
	At time.Time `json:"at,omitzero"`
	// ETag changes when the message is redacted. It is for a [Redaction]'s IfMatch.
	ETag string `json:"etag,omitempty"`
	// Message is what was appended, or what a redaction has left of it.
	Message Message `json:"message"`

	// Role is its speaker, in any format.
	Role Role `json:"role"`
	// Text is the text of its parts, one a line. Media is left out.
	Text string `json:"text,omitempty"`
	// ToolCalls holds the ids of the calls that it makes. One that has no id is "function:" and its tool's name.
	ToolCalls []string `json:"toolCalls,omitempty"`
	// ToolResults holds the ids of the calls that it answers.
	ToolResults []string `json:"toolResults,omitempty"`
}

// storedMessage describes a message of the transcript with this id.
func storedMessage(id string, m transcript.Message) StoredMessage {
	content := transcript.Derive(m.Message)
	return StoredMessage{
		Ref: MessageRef{ID: id, Index: m.Index}, Time: m.Time, At: m.Happened(), ETag: m.ETag(), Message: m.Message,
		Role: content.Role, Text: content.Text(), ToolCalls: content.Calls(), ToolResults: content.Results(),
	}
}

func storedMessages(id string, messages []transcript.Message) (stored []StoredMessage) {
	for _, m := range messages {
		stored = append(stored, storedMessage(id, m))
	}
	return stored
}

// A ToolGroup is messages that a provider accepts only together: calls made at once, all their results,
// and the reasoning that led to them. Any other message is a group of one.
type ToolGroup struct {
	// Messages are in order. Those of another group may lie between them.
	Messages []StoredMessage
	// Whole is false if the group lacks a result, a call, or the output that belongs to its reasoning.
	Whole bool
}

// Pairs joins each user message with the assistant message that has the next index in the same transcript,
// and leaves every other message single. It keeps the order, and messages may be any selection.
func Pairs(messages []StoredMessage) [][]StoredMessage {
	var pairs [][]StoredMessage
	for _, run := range runs(messages) {
		for _, pair := range transcript.Pairs(coreMessages(run)) {
			pairs, run = append(pairs, slices.Clone(run[:len(pair)])), run[len(pair):]
		}
	}
	return pairs
}

// ToolGroups puts each message in exactly one group, and orders the groups by their first messages.
// A result belongs to the nearest earlier open call with its id, at most 1,024 messages before it,
// or else to an unanswered one just after it.
// Only messages that are given in their transcript's order are joined.
func ToolGroups(messages []StoredMessage) []ToolGroup {
	var groups []ToolGroup
	for _, run := range runs(messages) {
		byIndex := make(map[int64]StoredMessage, len(run))
		for _, m := range run {
			byIndex[m.Ref.Index] = m
		}
		for _, found := range transcript.Groups(coreMessages(run)) {
			group := ToolGroup{Whole: found.Whole()}
			for _, m := range found.Messages {
				group.Messages = append(group.Messages, byIndex[m.Index])
			}
			groups = append(groups, group)
		}
	}
	return groups
}

// runs splits messages wherever the transcript changes or the index does not rise.
func runs(messages []StoredMessage) [][]StoredMessage {
	var result [][]StoredMessage
	start := 0
	for end := 1; end <= len(messages); end++ {
		last := messages[end-1].Ref
		if end == len(messages) || messages[end].Ref.ID != last.ID || messages[end].Ref.Index <= last.Index {
			result, start = append(result, messages[start:end]), end
		}
	}
	return result
}

func coreMessages(messages []StoredMessage) []transcript.Message {
	core := make([]transcript.Message, len(messages))
	for i, m := range messages {
		core[i] = transcript.Message{Index: m.Ref.Index, Message: m.Message}
	}
	return core
}
