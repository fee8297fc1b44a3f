package render

import (
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// read makes a turn of each entry that has something to send.
func (r *request) read() {
	for i, entry := range r.entries {
		t := turn{Message: neutral.Read(entry.message()), entry: i}
		if entry.Message == nil && strings.TrimSpace(entry.Content) == "" {
			continue // a ConfigMap's value may be blank
		}
		if t.Role == "" {
			r.note(i, LeftOut, "the message, whose role no provider has")
			continue
		}
		if !r.clean(&t) {
			continue
		}
		if r.SystemInPlace || !r.prompt.addSystem(r.format, t.Message) {
			r.turns = append(r.turns, t)
		} else if len(r.turns) > 0 {
			r.settled = 0 // the system prompt has grown since the conversation began
		}
	}
}

// clean takes out of a turn what the provider would refuse, and reports whether anything is left to send.
func (r *request) clean(t *turn) bool {
	hadMedia := t.Has(neutral.Media)
	if !slices.ContainsFunc(t.Parts, hasSubstance) && !r.mayBeEmpty(*t) {
		r.note(t.entry, LeftOut, "the message, which is empty")
		return false
	}
	r.dropParts(t, func(p neutral.Part) string { return r.whyNot(t.Role, p) })
	if t.Format != r.format {
		for _, member := range neutral.Uncarried(t.Message) {
			r.note(t.entry, LeftOut, "%s, which %s cannot carry", member, r.format)
		}
	}
	for i, p := range t.Parts {
		if p.Format != r.format && p.Signature != "" {
			r.note(t.entry, LeftOut, "a thought signature, which %s cannot carry", r.format)
			t.Parts[i].Signature = ""
		}
		if p.Kind == neutral.Result && !p.Hosted {
			t.Parts[i].Content = r.cleanResult(t.entry, p)
		}
	}
	if len(t.Parts) == 0 && hadMedia && t.Role == v1alpha1.RoleUser {
		t.Parts = []neutral.Part{neutral.Said(lostMedia)} // the answer to it would otherwise follow nothing
	}
	return len(t.Parts) > 0 || r.mayBeEmpty(*t)
}

const lostMedia = "[attachment left out]"

func (r *request) cleanResult(entry int, result neutral.Part) []neutral.Part {
	content := turn{Message: neutral.Message{Parts: slices.DeleteFunc(result.Content, isNothing)}, entry: entry}
	r.dropParts(&content, func(p neutral.Part) string { return r.whyNot(v1alpha1.RoleUser, p) })
	if result.Failed && len(content.Parts) == 0 { // Anthropic refuses that, and the others would take it for a success
		return []neutral.Part{neutral.Said("Error")}
	}
	return content.Parts
}

// whyNot says why a part cannot be sent, and is empty if it can.
func (r *request) whyNot(role v1alpha1.Role, p neutral.Part) string {
	own := p.Format == r.format
	switch {
	case !neutral.Carries(r.format, role, p):
		return "which " + string(r.format) + " cannot carry"
	case p.Kind == neutral.Result && transcript.IsInstruction(role):
		return "which a system message cannot have"
	case p.Kind == neutral.Reasoning && p.Signature == "" && p.Stored != nil && r.format != v1alpha1.FormatGemini:
		return "which has no signature"
	case !isBlank(p):
		return ""
	case own && r.format == v1alpha1.FormatGemini && (p.Signature != "" || p.Text != ""):
		return ""
	case own && (r.format == v1alpha1.FormatOpenAIChat || r.format == v1alpha1.FormatOpenAIResponses):
		return ""
	}
	return "which is blank"
}

// mayBeEmpty reports whether a turn is an item with "" as its content, which the Responses API takes as input.
func (r *request) mayBeEmpty(t turn) bool {
	return r.format == v1alpha1.FormatOpenAIResponses && t.Format == r.format &&
		t.Stored.Get("content").Kind() == '"' && t.Stored.First("id") == nil
}

func isBlank(p neutral.Part) bool { return p.Kind == neutral.Text && strings.TrimSpace(p.Text) == "" }

// isNothing reports whether a part stands for the empty string, and for no block of a message.
func isNothing(p neutral.Part) bool { return p.Kind == neutral.Text && p.Text == "" && p.Stored == nil }

// hasSubstance is false for blank text, and for the reasoning that an openai-chat message has beside its content.
func hasSubstance(p neutral.Part) bool {
	return !isBlank(p) && (p.Kind != neutral.Reasoning || p.Stored != nil)
}
