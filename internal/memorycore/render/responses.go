package render

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
)

// dropRepeatedItems leaves out an item whose id an earlier one has, as after an append that was sent twice.
func (r *request) dropRepeatedItems() {
	seen := sets.New[string]()
	r.turns = slices.DeleteFunc(r.turns, func(t turn) bool {
		id := itemID(t)
		if seen.Has(id) {
			r.note(t.entry, LeftOut, "the item, whose id an earlier one has")
			return true
		}
		if id != "" {
			seen.Insert(id)
		}
		return false
	})
}

// itemID is empty for a message of another format.
func itemID(t turn) string {
	switch {
	case t.Format != v1alpha1.FormatOpenAIResponses:
		return ""
	case t.Stored != nil || len(t.Parts) == 0:
		return t.Stored.Text("id")
	case t.Parts[0].Type == "local_shell_call_output":
		return "" // there, the id is that of the call
	}
	return t.Parts[0].Stored.Text("id")
}

// dropLoneReasoning leaves out each reasoning item that is not followed by what the model made of it.
// The API knows that by its id, so a message without one will not do after reasoning that has one.
func (r *request) dropLoneReasoning() {
	var next turn
	for i, t := range slices.Backward(r.turns) {
		followed := next.continues(t) && (itemID(t) == "" || itemID(next) != "" || next.Has(neutral.Call))
		if t.Has(neutral.Reasoning) && !followed {
			r.dropParts(&r.turns[i], func(neutral.Part) string { return "which no output follows" })
		} else {
			next = t
		}
	}
	r.dropEmptied()
}
