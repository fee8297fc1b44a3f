// Package render turns the entries of a capture into what a model is sent: plain text, or a provider's messages.
package render

import (
	"encoding/json"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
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

// Prompt is the part of a provider's request that a capture fills.
type Prompt struct {
	// System holds the text blocks of Anthropic's system parameter. The other formats have none.
	System []json.RawMessage `json:"system,omitempty"`
	// Messages is the request's messages, or its input for openai-responses. It is never nil.
	Messages []json.RawMessage `json:"messages"`
}

// Request returns the prompt with the field names of a provider's request, for encoding as JSON.
func (p Prompt) Request(format v1alpha1.Format) any {
	if format == v1alpha1.FormatOpenAIResponses {
		return map[string][]json.RawMessage{"input": p.Messages}
	}
	return p
}

// Provider renders entries for one provider's API. It is [Messages], except that for Anthropic
// the system messages that hold only text move to the system parameter.
func Provider(format v1alpha1.Format, entries []Entry) (Prompt, error) {
	messages, err := Messages(format, entries)
	if err != nil || format != v1alpha1.FormatAnthropic {
		return Prompt{Messages: messages}, err
	}
	prompt := Prompt{Messages: []json.RawMessage{}}
	for _, message := range messages {
		if blocks, ok := systemBlocks(message); ok {
			prompt.System = append(prompt.System, blocks...)
		} else {
			prompt.Messages = append(prompt.Messages, message)
		}
	}
	return prompt, nil
}

// Messages renders entries as one array in a provider's format, with system messages where they stand.
// A message stored in that format comes out as it is stored, a plain one is converted, and any other entry becomes
// a system message. Another provider's message is refused, since its tool calls, signatures and file ids mean
// nothing here. The one exception is an openai-chat message of only text, which suits Anthropic as it is.
func Messages(format v1alpha1.Format, entries []Entry) ([]json.RawMessage, error) {
	if err := transcript.CheckProviderFormat(format); err != nil {
		return nil, err
	}
	messages := []json.RawMessage{}
	for _, entry := range entries {
		m := v1alpha1.Message{Role: v1alpha1.RoleSystem, Content: entry.Content}
		if entry.Message != nil {
			m = *entry.Message
		}
		switch {
		case m.Format == "" && strings.TrimSpace(m.Content) == "":
			continue // a ConfigMap's value may be blank, which an API refuses
		case m.Format == "":
			m.JSON = convert(format, m)
		case format == v1alpha1.FormatAnthropic && suitsAnthropic(m):
			// An import cannot tell the two providers apart by text alone, and then stores openai-chat.
		case m.Format != format:
			return nil, refusal.Invalid("", "message %s of source %q is in the format %s and cannot be sent as %s; "+
				"render the capture as %[3]s or as text", entry.Key, entry.Source, m.Format, format)
		}
		messages = append(messages, json.RawMessage(m.JSON))
	}
	return messages, nil
}

// suitsAnthropic reports whether m is an openai-chat message of just a role and text, as a string or in parts.
// Anthropic has no tool or developer role.
func suitsAnthropic(m v1alpha1.Message) bool {
	if m.Format != v1alpha1.FormatOpenAIChat {
		return false
	}
	var message roleAndContent
	err := jsonv2.Unmarshal([]byte(m.JSON), &message, jsonv2.RejectUnknownMembers(true))
	if err != nil || message.Role == v1alpha1.RoleTool || message.Role == v1alpha1.RoleDeveloper {
		return false
	}
	_, isText := textBlocks(message.Content)
	return isText && message.Content.Kind() != 'n'
}

// convert writes a plain message as a role and content, a shape that all three APIs take.
func convert(format v1alpha1.Format, m v1alpha1.Message) string {
	switch {
	case m.Role == v1alpha1.RoleTool:
		// The APIs want a result to name its call, and a plain message names none.
		m.Role, m.Content = v1alpha1.RoleUser, "[result]\n"+m.Content
	case m.Role == v1alpha1.RoleDeveloper && format == v1alpha1.FormatAnthropic:
		m.Role = v1alpha1.RoleSystem
	}
	return value.Marshal(v1alpha1.Message{Role: m.Role, Content: m.Content})
}

type roleAndContent struct {
	Role    v1alpha1.Role  `json:"role"`
	Content jsontext.Value `json:"content"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// systemBlocks returns the content of a system message that holds only text, which Anthropic takes in a
// parameter of its own. One with other blocks, such as a change of tools, has meaning only where it stands.
func systemBlocks(message json.RawMessage) ([]json.RawMessage, bool) {
	var m roleAndContent
	if jsonv2.Unmarshal(message, &m) != nil || m.Role != v1alpha1.RoleSystem {
		return nil, false
	}
	return textBlocks(m.Content)
}

// textBlocks returns a message's content as text blocks, or false if it holds anything else. Blank text has none.
func textBlocks(content jsontext.Value) ([]json.RawMessage, bool) {
	var text string
	if jsonv2.Unmarshal(content, &text) == nil {
		if strings.TrimSpace(text) == "" {
			return nil, true
		}
		return []json.RawMessage{json.RawMessage(value.Marshal(textBlock{"text", text}))}, true
	}
	var blocks []json.RawMessage
	err := jsonv2.Unmarshal(content, &blocks)
	return blocks, err == nil && !slices.ContainsFunc(blocks, func(raw json.RawMessage) bool {
		var block textBlock
		return jsonv2.Unmarshal(raw, &block) != nil || block.Type != "text"
	})
}
