package render

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// request is a provider's request that is being made.
type request struct {
	Options
	format  v1alpha1.Format
	entries []Entry
	turns   []turn
	prompt  Prompt
	// repairs holds those of each entry.
	repairs [][]Repair
	// settled is how many of the first entries are sent just as in every earlier request of the conversation.
	settled int
}

// turn is a message of the request.
type turn struct {
	neutral.Message
	// entry is the position of the entry that it comes from, or that it was added for.
	entry int
	// made marks one that is not just its entry's message.
	made bool
	// results has an element for each call that the caller runs, which is nil if that has no result.
	results []*result
}

// continues reports whether a turn goes on with the answer of the one before it.
// Responses items, and the contents that Gemini streams, make one answer of several messages.
func (t turn) continues(before turn) bool {
	inPieces := t.Format == v1alpha1.FormatOpenAIResponses || t.Format == v1alpha1.FormatGemini
	return inPieces && before.Format == t.Format && t.Role == v1alpha1.RoleAssistant && before.Role == t.Role
}

// Request renders entries as a request that keeps the provider's rules, and lists what it had to do for that.
// A message that is stored in that format, and needs no repair, comes out exactly.
// The calls at the very end stay open, since the agent is about to run them.
func Request(format v1alpha1.Format, entries []Entry, options Options) (Prompt, error) {
	if err := transcript.CheckProviderFormat(format); err != nil {
		return Prompt{}, err
	}
	r := request{
		Options: options, format: format, entries: entries, settled: len(entries),
		prompt: Prompt{Messages: []json.RawMessage{}}, repairs: make([][]Repair, len(entries)),
	}
	r.read()
	if format == v1alpha1.FormatOpenAIResponses {
		r.dropRepeatedItems()
	}
	r.takeResults()
	r.placeResults()
	switch format {
	case v1alpha1.FormatOpenAIResponses:
		r.dropLoneReasoning()
	case v1alpha1.FormatAnthropic:
		r.keepAnthropicRules()
	case v1alpha1.FormatGemini:
		r.keepGeminiRules()
	}
	r.write()
	return r.prompt, nil
}

// note lists a repair of an entry, once.
func (r *request) note(entry int, action Action, format string, args ...any) {
	repair := Repair{r.entries[entry].Source, r.entries[entry].Key, action, fmt.Sprintf(format, args...)}
	if listed := r.repairs[entry]; len(listed) == 0 || listed[len(listed)-1] != repair {
		r.repairs[entry] = append(listed, repair)
	}
}

// unsettle notes a repair after which an earlier request of the conversation may have gone on otherwise.
func (r *request) unsettle(entry int, action Action, detail string) {
	r.note(entry, action, "%s", detail)
	r.settled = min(r.settled, entry+1)
}

// dropParts leaves out the parts of a turn for which why gives a reason.
func (r *request) dropParts(t *turn, why func(neutral.Part) string) {
	t.Parts = slices.DeleteFunc(t.Parts, func(p neutral.Part) bool {
		reason := why(p)
		if reason != "" {
			r.note(t.entry, LeftOut, "%.40s, %s", p.Type, reason)
		}
		return reason != ""
	})
}

// dropEmptied takes out the turns that have lost all their parts.
func (r *request) dropEmptied() {
	r.turns = slices.DeleteFunc(r.turns, func(t turn) bool { return len(t.Parts) == 0 && !r.mayBeEmpty(t) })
}

// Opener is the user's message that starts a request which must have one.
const Opener = "[continued]"

func opener(entry int) turn {
	m := neutral.Message{Role: v1alpha1.RoleUser, Parts: []neutral.Part{neutral.Said(Opener)}}
	return turn{Message: m, entry: entry, made: true}
}

func (r *request) write() {
	speaks := func(e Entry) bool { return !transcript.IsInstruction(transcript.Derive(e.message()).Role) }
	if len(r.turns) == 0 {
		if first := slices.IndexFunc(r.entries, speaks); first >= 0 {
			r.note(first, Added, "a user's message, since no other is left")
			r.turns = append(r.turns, opener(first))
		}
	}
	for _, t := range r.turns {
		written, stored := neutral.Write(r.format, t.Message), r.entries[t.entry].message()
		switch own := !t.made && (stored.Format == r.format || suitsAnthropic(r.format, t.Message)); {
		case own && len(written) == 1 && sameJSON(written[0], stored.JSON):
			written[0] = stored.JSON
		case own && len(r.repairs[t.entry]) == 0:
			r.note(t.entry, Changed, "its fields, to the shape that a request must have")
		}
		r.prompt.addMessages(written...)
	}
	r.prompt.Repairs = slices.Concat(r.repairs...)
}

// sameJSON ignores spaces, the spelling of strings and the order of members.
func sameJSON(a, b string) bool {
	if a == b {
		return true
	}
	x, errX := jsontext.AppendFormat(nil, []byte(a), jsontext.ReorderRawObjects(true))
	y, errY := jsontext.AppendFormat(nil, []byte(b), jsontext.ReorderRawObjects(true))
	return errX == nil && errY == nil && string(x) == string(y)
}
