package render

import (
	"encoding/json"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Prompt is the part of a provider's request that a capture fills.
type Prompt struct {
	// System holds the blocks of Anthropic's system parameter, or the parts of Gemini's system instruction.
	System []json.RawMessage
	// Messages is the request's messages, input or contents. It is never nil.
	Messages []json.RawMessage
	Repairs  []Repair
}

// Repair is one difference between an entry and what is sent for it.
type Repair struct {
	Source string `json:"source"`
	Key    string `json:"key"`
	Action Action `json:"action"`
	// Detail says what was done, and why.
	Detail string `json:"detail"`
}

// Action is the kind of a repair.
type Action string

// The kinds of repairs.
const (
	Added   Action = "Added"
	Moved   Action = "Moved"
	LeftOut Action = "LeftOut"
	Changed Action = "Changed"
)

// Options are a caller's choices, and what it knows of the capture beside its entries.
type Options struct {
	// SystemInPlace keeps system messages among the others, in the formats that have a parameter for them.
	SystemInPlace bool
	// KeepThinking sends Anthropic's signed thinking even if what comes before it may have changed.
	KeepThinking bool
	// Sources is the number of the capture's sources, including those that gave no entry.
	Sources int
}

// body has the fields of every provider's request.
type body struct {
	System            []json.RawMessage `json:"system,omitempty"`
	SystemInstruction *instruction      `json:"systemInstruction,omitempty"`
	Messages          []json.RawMessage `json:"messages,omitzero"`
	Input             []json.RawMessage `json:"input,omitzero"`
	Contents          []json.RawMessage `json:"contents,omitzero"`
}

type instruction struct {
	Parts []json.RawMessage `json:"parts"`
}

// Body returns the prompt with the field names of a provider's request, for encoding as JSON.
func (p Prompt) Body(format v1alpha1.Format) any {
	switch {
	case format == v1alpha1.FormatOpenAIResponses:
		return body{Input: p.Messages}
	case format != v1alpha1.FormatGemini:
		return body{System: p.System, Messages: p.Messages}
	case len(p.System) == 0:
		return body{Contents: p.Messages}
	}
	return body{SystemInstruction: &instruction{p.System}, Contents: p.Messages}
}

// addSystem moves a message to the parameter for system prompts, and reports whether it belongs there.
// One with more than text, such as a change of tools, has meaning only where it stands.
func (p *Prompt) addSystem(format v1alpha1.Format, m neutral.Message) bool {
	isText := func(part neutral.Part) bool { return part.Kind == neutral.Text }
	if !transcript.IsInstruction(m.Role) || !all(m.Parts, isText) || m.Stored.Text("clear_at") == "next_user_message" {
		return false
	}
	var blocks []jsontree.Object
	switch format {
	case v1alpha1.FormatAnthropic:
		blocks = neutral.AnthropicBlocks(m.Parts)
	case v1alpha1.FormatGemini:
		blocks = neutral.GeminiParts(m.Parts)
	default:
		return false
	}
	for _, block := range blocks {
		p.System = append(p.System, json.RawMessage(block.Encode()))
	}
	return true
}

func (p *Prompt) addMessages(texts ...string) {
	for _, text := range texts {
		p.Messages = append(p.Messages, json.RawMessage(text))
	}
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !holds(element) })
}
