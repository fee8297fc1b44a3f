package transcript

import (
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// PartKind says what a part of a message is.
type PartKind string

// The kinds of parts.
const (
	PartText      PartKind = "text"
	PartReasoning PartKind = "reasoning"
	PartCall      PartKind = "call"
	PartResult    PartKind = "result"
	PartImage     PartKind = "image"
	PartAudio     PartKind = "audio"
	PartFile      PartKind = "file"
)

// IsMedia reports whether the part stands for data that is not text.
func (k PartKind) IsMedia() bool { return k == PartImage || k == PartAudio || k == PartFile }

// Part is one piece of a message.
type Part struct {
	Kind PartKind
	// Text is a call's name and arguments, or a file's name. It never holds media or encrypted data.
	// A result has none: its content is the parts that follow it.
	Text string
	// CallID joins a call and its result. A call that the provider ran and answered in one item has none.
	CallID string
}

// Content is what Mnemo derives from a message.
type Content struct {
	// Role is the one the message names, which for a provider's message may be any string.
	// An item that names none has tool if it is a result, and assistant otherwise.
	Role  v1alpha1.Role
	Parts []Part
	// reasoning marks an item that the provider accepts only together with the output that follows it.
	reasoning bool
}

// Derive reads a decoded message. Parts of an unknown type give their strings as text.
func Derive(m v1alpha1.Message) Content {
	if m.Format == "" {
		return Content{Role: m.Role, Parts: []Part{{Kind: PartText, Text: m.Content}}}
	}
	message := parseObject([]byte(m.JSON))
	c := Content{Role: v1alpha1.Role(message.text("role"))}
	switch m.Format {
	case v1alpha1.FormatOpenAIChat:
		c.addChatMessage(message)
	case v1alpha1.FormatOpenAIResponses:
		c.addResponsesItem(message)
	default:
		c.addValue(PartText, message.get("content"))
	}
	return c
}

// Text is the text of the parts in order, one a line.
func (c Content) Text() string {
	var lines []string
	for _, part := range c.Parts {
		if part.Text != "" {
			lines = append(lines, part.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// Calls lists the ids of the tool calls that the message makes.
func (c Content) Calls() []string { return c.ids(PartCall) }

// Results lists the ids of the tool calls that the message answers.
func (c Content) Results() []string { return c.ids(PartResult) }

func (c Content) ids(kind PartKind) []string {
	var ids []string
	for _, part := range c.Parts {
		if part.Kind == kind && part.CallID != "" {
			ids = append(ids, part.CallID)
		}
	}
	return ids
}
