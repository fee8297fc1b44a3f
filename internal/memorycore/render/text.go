// Package render turns the entries of a capture into what a model is sent: plain text, or a provider's request.
//
// [Request] reads each entry into the neutral form, repairs the history, and writes it in the provider's format:
//
//   - parts.go leaves out what is empty, and what the format cannot carry.
//   - tools.go pairs calls with results, place.go puts each result directly after its call,
//     and names.go gives calls the ids and names that the provider allows.
//   - anthropic.go, gemini.go and responses.go have the rules that only one provider has.
//
// [Exact] repairs nothing.
package render

import (
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Erased is the content that stands in for an entry whose value was deleted.
const Erased = "[erased]"

// Entry is one entry of a capture: a message, or else the content of a memory or another source.
type Entry struct {
	// Source and Key name the entry in a refusal or a repair.
	Source, Key string
	// Message is decoded. If it is nil, Content is rendered.
	Message *v1alpha1.Message
	Content string
	// Clipped marks an entry that a budget has cut down.
	Clipped bool
}

// message is the entry as a message. One that is none instructs the model.
func (e Entry) message() v1alpha1.Message {
	if e.Message != nil {
		return *e.Message
	}
	return v1alpha1.Message{Role: v1alpha1.RoleSystem, Content: e.Content}
}

// Text renders entries of any format as paragraphs. A message starts with its role, and what is not
// speech is marked in brackets. A message with nothing to read, such as encrypted reasoning, is left out.
func Text(entries []Entry) string {
	var paragraphs []string
	for _, entry := range entries {
		text := entry.Content
		if entry.Message != nil {
			text = messageText(transcript.Derive(*entry.Message))
		}
		if text != "" {
			paragraphs = append(paragraphs, text)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

func messageText(content transcript.Content) string {
	if len(content.Parts) == 0 {
		return ""
	}
	lines := make([]string, len(content.Parts))
	for i, part := range content.Parts {
		switch {
		case part.Kind == transcript.PartText:
			lines[i] = part.Text
		case part.Text == "":
			lines[i] = "[" + string(part.Kind) + "]"
		default:
			lines[i] = "[" + string(part.Kind) + "] " + part.Text
		}
	}
	return string(content.Role) + ": " + strings.Join(lines, "\n")
}
