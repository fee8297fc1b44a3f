package render

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

func (r *request) keepAnthropicRules() {
	r.dropStrayThinking()
	if !r.KeepThinking {
		r.dropUnboundThinking()
	}
	r.dropEmptied()
	r.dropMisplacedSystem()
	r.dropExtraCacheMarks()
	r.trimPrefill()
}

func isThinking(p neutral.Part) bool { return p.Kind == neutral.Reasoning }

// dropStrayThinking leaves out the thinking that ends a turn of the model, or that stands in one which
// began without any. The API takes messages of one role that follow each other as one turn.
func (r *request) dropStrayThinking() {
	answers := func(i int) bool { return 0 <= i && i < len(r.turns) && r.turns[i].Role == v1alpha1.RoleAssistant }
	var stray []int
	began := false
	for i, t := range r.turns {
		if !answers(i - 1) {
			began = t.Has(neutral.Reasoning)
		} else if !began && t.Has(neutral.Reasoning) {
			stray = append(stray, i)
		}
	}
	for _, i := range stray {
		r.dropThinking(i, 0, "which is not at the start of a turn")
	}
	followed := false
	for i, t := range slices.Backward(r.turns) {
		end := len(t.Parts)
		for followed = followed && answers(i+1); !followed && end > 0 && isThinking(t.Parts[end-1]); {
			end--
		}
		r.dropThinking(i, end, "which nothing follows")
		followed = followed || end > 0
	}
}

// dropThinking leaves out the thinking of a turn from a part on. Later thinking is bound to it, and must go too.
func (r *request) dropThinking(at, from int, why string) {
	t := &r.turns[at]
	if slices.ContainsFunc(t.Parts[from:], isThinking) {
		t.Parts = t.Parts[:from+len(slices.DeleteFunc(t.Parts[from:], isThinking))]
		r.unsettle(t.entry, LeftOut, "thinking, "+why)
	}
}

// dropUnboundThinking leaves out the thinking that may no longer be valid. A signature covers the system prompt and
// every earlier message, and the API refuses the request if any of that differs from when the model wrote it.
// Mnemo can rule that out only for one transcript, from its start up to the first gap, erasure or repair.
func (r *request) dropUnboundThinking() {
	for i, e := range r.entries[:r.settled] {
		if e.Message == nil || e.Message.Redacted || e.Clipped || e.Key != "" && e.Key != strconv.Itoa(i) {
			r.settled = i
			break
		}
	}
	if r.Sources > 1 || slices.ContainsFunc(r.entries, func(e Entry) bool { return e.Message == nil }) {
		r.settled = 0
	}
	for i, t := range r.turns {
		if t.entry >= r.settled {
			r.dropThinking(i, 0, "whose signature covers a start of the request that may have changed")
		}
	}
}

// dropMisplacedSystem leaves out a system message that cannot move to the system prompt, such as a change of tools,
// unless it stands where the API takes one: after the user's turn and before the model's.
func (r *request) dropMisplacedSystem() {
	for start := 0; start < len(r.turns); start++ {
		end := start
		for end < len(r.turns) && transcript.IsInstruction(r.turns[end].Role) {
			end++
		}
		inPlace := start > 0 && r.turns[start-1].Role == v1alpha1.RoleUser &&
			(end == len(r.turns) || r.turns[end].Role == v1alpha1.RoleAssistant)
		for ; start < end; start++ {
			if t := &r.turns[start]; !inPlace && !r.SystemInPlace && t.Stored.First("content") != nil {
				r.dropParts(t, func(neutral.Part) string { return "which must follow a turn of the user" })
			}
		}
	}
	r.dropEmptied()
}

// maxCacheMarks is how many blocks of a request may have cache_control.
const maxCacheMarks = 4

// dropExtraCacheMarks keeps the newest marks. An agent that marks its last message each time stores one on each.
func (r *request) dropExtraCacheMarks() {
	left := maxCacheMarks
	for _, block := range r.prompt.System {
		if jsontree.ParseObject(jsontext.Value(block)).First("cache_control") != nil {
			left--
		}
	}
	for _, t := range slices.Backward(r.turns) {
		for i, p := range slices.Backward(t.Parts) {
			if p.Format != r.format || p.Stored.First("cache_control") == nil {
				continue
			}
			if left--; left < 0 {
				t.Parts[i].Stored = p.Stored.Without("cache_control")
				r.note(t.entry, LeftOut, "cache_control, of which a request may have %d", maxCacheMarks)
			}
		}
	}
}

// trimPrefill takes the white space off the end of a request that ends with the model's own words.
func (r *request) trimPrefill() {
	if len(r.turns) == 0 {
		return
	}
	t := r.turns[len(r.turns)-1]
	last := &t.Parts[len(t.Parts)-1]
	trimmed := strings.TrimRightFunc(last.Text, unicode.IsSpace)
	if t.Role == v1alpha1.RoleAssistant && last.Kind == neutral.Text && trimmed != last.Text {
		last.Text = trimmed
		r.note(t.entry, LeftOut, "white space, which a request cannot end with")
	}
}
