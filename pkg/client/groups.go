package client

import (
	"slices"

	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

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
// A result belongs to the nearest earlier open call with its id, at most 1,024 messages before it.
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
