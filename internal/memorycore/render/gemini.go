package render

import (
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

func (r *request) keepGeminiRules() {
	first := slices.IndexFunc(r.turns, func(t turn) bool { return !transcript.IsInstruction(t.Role) })
	if first >= 0 && r.turns[first].Role == v1alpha1.RoleAssistant {
		r.note(r.turns[first].entry, Added, "a user's message before it, since the model's cannot be first")
		r.turns = slices.Insert(r.turns, first, opener(r.turns[first].entry))
	}
	r.signCalls()
}

// signCalls gives a signature to the first call of each step since the user last spoke, as Gemini demands.
func (r *request) signCalls() {
	for _, t := range slices.Backward(r.turns) {
		if t.Role == v1alpha1.RoleUser && !t.Has(neutral.Result) {
			return
		}
		first := slices.IndexFunc(t.Parts, func(p neutral.Part) bool { return p.Kind == neutral.Call })
		if first >= 0 && t.Parts[first].Signature == "" {
			t.Parts[first].Signature = transcript.NoSignature
			r.note(t.entry, Added, "the thought signature that stands in for a missing one")
		}
	}
}
