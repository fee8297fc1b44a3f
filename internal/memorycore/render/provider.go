package render

import (
	"encoding/json"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Prompt is the part of a provider's request that a capture fills.
type Prompt struct {
	// System holds the text blocks of Anthropic's system parameter. The other formats have none.
	System []json.RawMessage `json:"system,omitempty"`
	// Messages is the request's messages, or its input for openai-responses. It is never nil.
	Messages []json.RawMessage `json:"messages"`
}

// Provider renders entries for one provider's API. A message stored in that format comes out as it is stored,
// a plain one is converted, and any other entry becomes a system message. Another provider's message is refused,
// since its tool calls, signatures and file ids mean nothing here.
func Provider(format v1alpha1.Format, entries []Entry) (Prompt, error) {
	if err := transcript.CheckFormat(format); err != nil {
		return Prompt{}, err
	}
	prompt := Prompt{Messages: []json.RawMessage{}}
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
		case m.Format != format:
			return Prompt{}, refusal.Invalid("", "message %s of source %q is in the format %s and cannot be sent as %s; render the capture as %[3]s or as text",
				entry.Key, entry.Source, m.Format, format)
		}
		if format == v1alpha1.FormatAnthropic {
			if blocks, ok := systemBlocks(m.JSON); ok {
				prompt.System = append(prompt.System, blocks...)
				continue
			}
		}
		prompt.Messages = append(prompt.Messages, json.RawMessage(m.JSON))
	}
	return prompt, nil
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

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// systemBlocks returns the content of a system message that holds only text, which Anthropic takes in a
// parameter of its own. One with other blocks, such as a change of tools, has meaning only where it stands.
func systemBlocks(message string) ([]json.RawMessage, bool) {
	var m struct {
		Role    v1alpha1.Role   `json:"role"`
		Content json.RawMessage `json:"content"`
	}
	if jsonv2.Unmarshal([]byte(message), &m) != nil || m.Role != v1alpha1.RoleSystem {
		return nil, false
	}
	var text string
	if jsonv2.Unmarshal(m.Content, &text) == nil {
		if strings.TrimSpace(text) == "" {
			return nil, true
		}
		return []json.RawMessage{json.RawMessage(value.Marshal(textBlock{"text", text}))}, true
	}
	var blocks []json.RawMessage
	err := jsonv2.Unmarshal(m.Content, &blocks)
	return blocks, err == nil && !slices.ContainsFunc(blocks, func(raw json.RawMessage) bool {
		var block textBlock
		return jsonv2.Unmarshal(raw, &block) != nil || block.Type != "text"
	})
}
