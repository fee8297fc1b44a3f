// Package render turns the entries of a capture into what a model is sent: plain text, or a provider's messages.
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
	// Source and Key name the entry in a refusal.
	Source, Key string
	// Message is decoded. If it is nil, Content is rendered.
	Message *v1alpha1.Message
	Content string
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
