package render

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
)

// placer builds a history in which the results of each answer's calls follow it directly.
type placer struct {
	callNamer
	// last is the last turn that has more than results. The calls of an answer that ends there stay open.
	last   int
	placed []turn
}

func (r *request) placeResults() {
	p := placer{callNamer: callNamer{request: r, taken: sets.New[string]()}}
	for i, t := range r.turns {
		if len(t.Parts) > 0 || r.mayBeEmpty(t) {
			p.last = i
		}
	}
	for start := 0; start < len(r.turns); {
		end := start + 1
		switch t := r.turns[start]; {
		case len(t.results) > 0:
			end = p.endOfAnswer(start)
			p.placeAnswer(start, end)
		case len(t.Parts) > 0 || r.mayBeEmpty(t):
			p.placed = append(p.placed, t)
		}
		start = end
	}
	r.turns = p.placed
	r.dropEmptied()
}

// endOfAnswer returns the turn after an answer that has calls.
// What the model said after its last call is a part of that answer only if a result comes next, or nothing.
func (p *placer) endOfAnswer(start int) int {
	afterCalls, end := start+1, start+1
	for ; end < len(p.turns) && p.turns[end].continues(p.turns[end-1]); end++ {
		if len(p.turns[end].results) > 0 {
			afterCalls = end + 1
		}
	}
	answersNext := func(t turn) bool {
		return slices.ContainsFunc(t.results, func(r *result) bool { return r != nil && r.from.turn == end })
	}
	if slices.ContainsFunc(p.turns[start:end], answersNext) {
		return end
	}
	return afterCalls
}

// placeAnswer adds an answer that has calls, and then their results.
func (p *placer) placeAnswer(start, end int) {
	p.ofAnswer = sets.New[string]()
	var found []result
	var missing []neutral.Part
	for _, t := range p.turns[start:end] {
		results := t.results
		for i := range t.Parts {
			call := &t.Parts[i]
			if call.Kind != neutral.Call || call.Hosted {
				continue
			}
			p.name(t.entry, call)
			if stored := results[0]; stored != nil {
				found = append(found, result{p.answering(*call, stored.Part), stored.from})
			} else if end <= p.last && neutral.CanAnswer(p.format, *call) {
				p.unsettle(t.entry, Added, fmt.Sprintf("an error as the result of %.64s, which has none", call.Name))
				missing = append(missing, p.answering(*call, noResult()))
			}
			results = results[1:]
		}
	}
	slices.SortFunc(found, func(a, b result) int { return cmp.Or(a.from.turn-b.from.turn, a.from.part-b.from.part) })
	p.noteMoves(found, end)
	p.addAnswer(p.turns[start:end])
	p.addResults(found, missing, end)
}

// noteMoves lists the results that are not among the turns directly after their answer, of which next is the first.
func (p *placer) noteMoves(results []result, next int) {
	end := next
	for _, r := range results {
		if r.from.turn == end && (end == next || len(p.turns[end-1].Parts) == 0) {
			end++
		}
		if r.from.turn < next || r.from.turn >= end {
			p.note(p.turns[r.from.turn].entry, Moved, "a result, to directly after its call")
			p.settled = min(p.settled, p.turns[next-1].entry+1)
		}
	}
}

// addAnswer adds the turns of one answer, as a single one in the formats that have no other way to say so.
// That takes in the items of the answer before its first call. Gemini even refuses a call after any turn of the model.
func (p *placer) addAnswer(answer []turn) {
	if p.format == v1alpha1.FormatOpenAIResponses {
		p.placed = append(p.placed, answer...)
		return
	}
	joins := func(t turn) bool {
		return answer[0].continues(t) || p.format == v1alpha1.FormatGemini && t.Role == v1alpha1.RoleAssistant
	}
	start := len(p.placed)
	for start > 0 && joins(p.placed[start-1]) {
		start--
	}
	answer = slices.Concat(p.placed[start:], answer)
	joined := answer[0]
	joined.made = len(answer) > 1
	for _, t := range answer[1:] {
		if joined.Parts = append(joined.Parts, t.Parts...); t.Format == p.format {
			p.note(t.entry, Moved, "the message, into the model's one before it")
		}
	}
	p.placed = append(p.placed[:start], joined)
}

// addResults adds the stored results of one answer, and those that stand in for missing ones.
// OpenAI wants a message for each, and the others one for all. Next is the turn after the answer.
func (p *placer) addResults(stored []result, missing []neutral.Part, next int) {
	shared := turn{Message: neutral.Message{Role: v1alpha1.RoleUser}, entry: p.turns[next-1].entry, made: true}
	var after []neutral.Part
	for _, r := range stored {
		origin := &p.turns[r.from.turn]
		after = append(after, p.detachMedia(origin.entry, &r.Part)...)
		switch {
		case p.format == v1alpha1.FormatOpenAIChat || p.format == v1alpha1.FormatOpenAIResponses:
			own := *origin
			own.Role, own.Parts = v1alpha1.RoleUser, []neutral.Part{r.Part}
			p.placed = append(p.placed, own)
			continue
		case r.from.turn == next && origin.Role == v1alpha1.RoleUser:
			// The message is in its place, so it stays, with whatever the user said beside the results.
			shared.Origin, shared.entry, shared.made = origin.Origin, origin.entry, false
			after, origin.Parts = append(after, origin.Parts...), nil
		case origin.Format == p.format && len(p.repairs[origin.entry]) == 0:
			p.note(origin.entry, Moved, "a result, into one message with the others of its answer")
		}
		shared.Parts = append(shared.Parts, r.Part)
	}
	joined := len(missing) > 0 || len(stored) > 0 && stored[0].from.turn != stored[len(stored)-1].from.turn
	shared.made = shared.made || joined
	if shared.Parts = slices.Concat(shared.Parts, missing, after); len(shared.Parts) > 0 {
		p.placed = append(p.placed, shared)
	}
}

// answering returns a result with all that it must take from its call.
func (r *request) answering(call, result neutral.Part) neutral.Part {
	if result.ID, result.Name = call.ID, call.Name; call.Format == r.format {
		result.CallType = call.Type
	}
	if result.Format != call.Format {
		result.Stored = nil
	}
	return result
}

// NoResult is what a call gets that was never answered. Nobody knows whether the tool ran.
const NoResult = "Error: no result was recorded for this call."

func noResult() neutral.Part {
	return neutral.Part{Kind: neutral.Result, Failed: true, Content: []neutral.Part{neutral.Said(NoResult)}}
}

// detachMedia takes the media out of a result, if the format has no place for them there.
func (r *request) detachMedia(entry int, result *neutral.Part) (media []neutral.Part) {
	own := result.Format == r.format && result.Stored != nil
	if r.format == v1alpha1.FormatOpenAIChat || r.format == v1alpha1.FormatGemini && !own {
		media, result.Content = neutral.Split(result.Content, neutral.Media)
	}
	if len(media) > 0 {
		r.note(entry, Moved, "the media of a result, to a user's message after the results")
	}
	return media
}
