package transcript

import (
	"slices"
	"strings"
)

const (
	// Reach is how many messages a result may come after its call. It bounds what must be read to learn
	// that a call was never answered, or that a result has no call.
	Reach = 1024
	// lead is how many messages a result may come before its call, as when two writers race.
	// It is short, since that much is read before each call that is still open.
	lead = 8
)

// ByName is the CallID of a call or a result that has no id. A result may not even name its tool.
func ByName(tool string) string { return "function:" + tool }

// HasOwnID reports whether a CallID comes from the message, and is not made by ByName.
func HasOwnID(callID string) bool { return !strings.HasPrefix(callID, ByName("")) }

// Link is a call or a result, with the index of its message.
type Link struct {
	Part
	Index int64
	// Answer is the same for the calls that were made at once. It is their Index, unless they span several messages.
	Answer int64
}

// Unpaired is the partner of a call without a result, and of a result without a call.
const Unpaired = -1

// Pair returns the position of each link's partner. The links must be in order.
//
// A result belongs to the nearest earlier open call with its id, or with its tool's name if either has no id.
// Of an answer's calls that suit it, it takes the first. A result that has no such call may belong to a later one.
func Pair(links []Link) []int {
	partners := slices.Repeat([]int{Unpaired}, len(links))
	// A call is on the stack of each key that finds it, and stays on the others when it is answered.
	open := map[callKey][]int{}
	for i := 0; i < len(links); {
		end := i
		for end < len(links) && links[end].Kind == PartCall && links[end].Answer == links[i].Answer {
			end++
		}
		for call := end - 1; call >= i; call-- {
			for _, key := range keysOfCall(links[call].Part) {
				open[key] = append(open[key], call)
			}
		}
		if end == i {
			call := nearestOpen(open, partners, links[i].Part)
			if call >= 0 && links[i].Index-links[call].Index <= Reach {
				partners[i], partners[call] = call, i
			}
		}
		i = max(end, i+1)
	}
	pairEarlyResults(links, partners)
	return partners
}

// callKey finds open calls by an id, or by a tool's name. The zero key finds any.
type callKey struct{ id, tool string }

func keysOfCall(call Part) []callKey {
	return []callKey{{id: call.CallID}, {tool: call.Tool}, {}}
}

func keysOfResult(result Part) []callKey {
	if HasOwnID(result.CallID) {
		return []callKey{{id: result.CallID}, {id: ByName(result.Tool)}}
	}
	return []callKey{{tool: result.Tool}}
}

func nearestOpen(open map[callKey][]int, partners []int, result Part) int {
	nearest := Unpaired
	for _, key := range keysOfResult(result) {
		calls := open[key]
		for len(calls) > 0 && partners[calls[len(calls)-1]] != Unpaired {
			calls = calls[:len(calls)-1]
		}
		if open[key] = calls; len(calls) > 0 {
			nearest = max(nearest, calls[len(calls)-1])
		}
	}
	return nearest
}

// pairEarlyResults gives a call that has no result the one just before it that has its id and no call.
// If that id was also used just before the result, the result is more likely a repeat, and stays alone.
func pairEarlyResults(links []Link, partners []int) {
	type use struct {
		position int
		first    bool
	}
	last := map[string]use{}
	for i, link := range links {
		before, used := last[link.CallID]
		near := used && link.Index-links[before.position].Index <= lead
		alone := partners[i] == Unpaired && partners[before.position] == Unpaired
		if near && alone && before.first && link.Kind == PartCall && links[before.position].Kind == PartResult {
			partners[i], partners[before.position] = before.position, i
		}
		last[link.CallID] = use{i, !near}
	}
}
