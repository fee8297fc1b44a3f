package render

import (
	"fmt"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/neutral"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// place is where a part is: the position of its turn, and its own in that turn.
type place struct{ turn, part int }

// result is a tool's result that was taken out of its turn.
type result struct {
	neutral.Part
	from place
}

// pairTools returns the partner of each call and result that has one.
func (r *request) pairTools() map[place]place {
	// Ids mean nothing across sources, nor between the provider's own tools and the caller's.
	type scope struct {
		source string
		hosted bool
	}
	links, places := map[scope][]transcript.Link{}, map[scope][]place{}
	answer := 0
	for i, t := range r.turns {
		if i == 0 || t.Format != v1alpha1.FormatGemini || !t.continues(r.turns[i-1]) {
			answer = i
		}
		for j, p := range t.Parts {
			if !p.IsTool() {
				continue
			}
			link := transcript.Part{Kind: transcript.PartResult, CallID: p.ID, Tool: p.Name}
			if p.Kind == neutral.Call {
				link.Kind = transcript.PartCall
			}
			s := scope{r.entries[t.entry].Source, p.Hosted}
			links[s] = append(links[s], transcript.Link{Part: link, Index: int64(t.entry), Answer: int64(answer)})
			places[s] = append(places[s], place{i, j})
		}
	}
	partners := map[place]place{}
	for s := range links {
		for i, partner := range transcript.Pair(links[s]) {
			// The provider's own results are never moved, so one before its call is of no use.
			reversed := (links[s][i].Kind == transcript.PartCall) == (partner < i)
			if partner != transcript.Unpaired && (!s.hosted || !reversed) {
				partners[places[s][i]] = places[s][partner]
			}
		}
	}
	return partners
}

// takeResults moves each result out of its turn, and into the results of the turn that has its call.
// It also settles what has no partner, except for the calls that an error can answer.
func (r *request) takeResults() {
	partners, before := r.pairTools(), slices.Clone(r.turns)
	open := r.startOfLastAnswer()
	for i := range r.turns {
		t := &r.turns[i]
		t.Parts = nil
		for j, p := range before[i].Parts {
			partner, paired := partners[place{i, j}]
			callers := !p.Hosted
			hopeless := p.Kind == neutral.Call && i < open && !neutral.CanAnswer(r.format, p)
			switch {
			case p.Kind == neutral.Result && callers && paired:
			case p.Kind == neutral.Result && callers:
				r.unsettle(t.entry, Changed, "a result that has no call, to text")
				t.Parts = append(t.Parts, asText(t.Role, p)...)
			case !paired && (p.Kind == neutral.Result || hopeless):
				r.unsettle(t.entry, LeftOut, fmt.Sprintf("%.40s, whose call or result is missing", p.Type))
			case p.Kind == neutral.Call && callers:
				var found *result
				if paired {
					found = &result{before[partner.turn].Parts[partner.part], partner}
				}
				t.Parts, t.results = append(t.Parts, p), append(t.results, found)
			default:
				t.Parts = append(t.Parts, p)
			}
		}
	}
}

// startOfLastAnswer returns the first of the model's turns that only results follow.
func (r *request) startOfLastAnswer() int {
	isResult := func(p neutral.Part) bool { return p.Kind == neutral.Result }
	start := len(r.turns)
	for start > 0 && len(r.turns[start-1].Parts) > 0 && all(r.turns[start-1].Parts, isResult) {
		start--
	}
	for start > 0 && r.turns[start-1].Role == v1alpha1.RoleAssistant {
		start--
	}
	return start
}

// asText returns the content of a result as parts of a message with this role.
func asText(role v1alpha1.Role, result neutral.Part) []neutral.Part {
	parts := []neutral.Part{neutral.Said(neutral.ResultMark + neutral.JoinedText(result.Content))}
	for _, p := range result.Content {
		if p.Kind == neutral.Media && role == v1alpha1.RoleUser {
			parts = append(parts, p)
		}
	}
	return parts
}
