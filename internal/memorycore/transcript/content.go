package transcript

import (
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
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
	// One that has no id of its own has [ByName] of its tool.
	CallID string
	// Tool is the name of the tool, if a call or a result gives it.
	Tool string
}

// Content is what Mnemo derives from a message.
type Content struct {
	// Role is the one the message names, which for a provider's message may be any string.
	// An item that names none has tool if it is a result, and assistant otherwise.
	Role  v1alpha1.Role
	Parts []Part
	// reasoning marks an item that the provider accepts only together with the output that follows it.
	reasoning bool
	// speaks marks a message that has something of its own beside any results.
	speaks bool
}

// Speaks reports whether the message has anything but tool results and blank text.
func (c Content) Speaks() bool { return c.speaks }

// IsInstruction reports whether a role is one that instructs the model, and takes no turn in the conversation.
func IsInstruction(role v1alpha1.Role) bool {
	return role == v1alpha1.RoleSystem || role == v1alpha1.RoleDeveloper
}

// Derive reads a decoded message. Parts of an unknown type give their strings as text.
func Derive(m v1alpha1.Message) Content {
	if m.Format == "" {
		return Content{Role: m.Role, Parts: []Part{{Kind: PartText, Text: m.Content}}, speaks: true}
	}
	message := jsontree.ParseObject([]byte(m.JSON))
	c := Content{Role: v1alpha1.Role(message.Text("role"))}
	switch m.Format {
	case v1alpha1.FormatOpenAIChat:
		c.addChatMessage(message)
	case v1alpha1.FormatOpenAIResponses:
		c.addResponsesItem(message)
	case v1alpha1.FormatGemini:
		c.addGeminiContent(message)
	default:
		c.addValue(PartText, message.Get("content"))
	}
	c.speaks = c.speaks && c.Role != v1alpha1.RoleTool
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

// SearchText is Text with the escapes in JSON arguments and results decoded.
func (c Content) SearchText() string {
	decoded := Content{Parts: slices.Clone(c.Parts)}
	for i, part := range c.Parts {
		if tool, arguments, found := strings.Cut(part.Text, "("); found && part.Kind == PartCall {
			decoded.Parts[i].Text = tool + "(" + jsontree.Unescape(arguments)
		} else {
			decoded.Parts[i].Text = jsontree.Unescape(part.Text)
		}
	}
	return decoded.Text()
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
