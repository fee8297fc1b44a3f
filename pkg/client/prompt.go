package client

import (
	"encoding/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
)

// A Prompt is the part of a provider's request that a [Capture] fills.
type Prompt struct {
	// System holds the blocks of Anthropic's system parameter, or the parts of Gemini's systemInstruction.
	// The other formats have none.
	System []json.RawMessage `json:"system,omitempty"`
	// Messages is the request's messages, its input for openai-responses, or its contents for gemini.
	Messages []json.RawMessage `json:"messages"`
	// Repairs lists where it differs from the entries. They are no part of a request, and so are not encoded.
	Repairs []Repair `json:"-"`
}

// A Repair is one difference between an entry and what is sent for it.
type Repair struct {
	Member
	// Action is Added, Moved, LeftOut or Changed.
	Action string `json:"action"`
	// Detail is for people, and says what and why. It holds none of the entry's text.
	Detail string `json:"detail"`
}

// Request returns the prompt as a JSON object with the field names of the format that it was rendered in.
func (p Prompt) Request(format v1alpha1.Format) json.RawMessage {
	return jsonBody(render.Prompt{System: p.System, Messages: p.Messages}.Body(format))
}

// PromptOptions are the choices of [Capture.PromptWith].
type PromptOptions struct {
	// KeepThinking sends Anthropic's signed thinking even where what comes before it may have changed. That is for a
	// caller who knows better, or whose request tells the API to drop the blocks that no longer match.
	KeepThinking bool
	// SystemInPlace leaves system messages among the others, and System empty.
	SystemInPlace bool
}

// Text renders the entries as paragraphs, each message after its role.
func (c Capture) Text() string { return render.Text(c.renderable()) }

// Prompt renders the entries as a request that keeps a provider's rules. A message that is stored in that format and
// needs no repair comes out exactly, any other is converted, and an entry that is no message becomes a system message.
// A call that was never answered gets an error as its result, unless it is at the very end.
func (c Capture) Prompt(format v1alpha1.Format) (Prompt, error) {
	return c.PromptWith(format, PromptOptions{})
}

// PromptWith is [Capture.Prompt] with options.
func (c Capture) PromptWith(format v1alpha1.Format, options PromptOptions) (Prompt, error) {
	rendered, err := render.Request(format, c.renderable(), render.Options{
		KeepThinking: options.KeepThinking, SystemInPlace: options.SystemInPlace, Sources: len(c.Basis.Sources),
	})
	prompt := Prompt{System: rendered.System, Messages: rendered.Messages}
	for _, r := range rendered.Repairs {
		entry := Member{Source: r.Source, Key: r.Key}
		prompt.Repairs = append(prompt.Repairs, Repair{entry, string(r.Action), r.Detail})
	}
	return prompt, public(err)
}

func (c Capture) renderable() []render.Entry {
	entries := make([]render.Entry, len(c.Entries))
	for i, e := range c.Entries {
		entries[i] = render.Entry{
			Source: e.Source, Key: e.Key, Message: e.Message, Content: e.Content, Clipped: e.Clipped,
		}
		if e.Erased {
			entries[i].Content = render.Erased
		}
	}
	return entries
}
