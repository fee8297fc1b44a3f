package transcript

import (
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Reach is how many messages a result may come after its call. It bounds what must be read to learn
// that a call was never answered, or that a result has no call.
const Reach = 1024

// Group is messages that a provider accepts only together: calls made at once, their results, and the
// reasoning that led to them. Any other message is a group of one.
type Group struct {
	// Messages are in order. Those of another group may lie between them.
	Messages []Message
	// Unanswered lists the ids of calls that have no result, or none yet.
	Unanswered []string
	// Orphaned lists the ids of results that have no open call.
	Orphaned []string
	// Dangling marks a reasoning item that no output follows.
	Dangling bool
	// Cut marks a group that lacks something, and whose last message is followed by a retracted one.
	// Only a Window can tell.
	Cut bool
}

// Whole reports whether nothing is missing from the group.
func (g Group) Whole() bool { return len(g.Unanswered) == 0 && len(g.Orphaned) == 0 && !g.Dangling }

// Groups puts each message in exactly one group, and orders the groups by their first messages.
// The messages must be in order, and are taken to be the whole transcript. For a part of one, use a Window.
func Groups(messages []Message) []Group {
	nodes := make([]node, len(messages))
	for i, m := range messages {
		nodes[i] = newNode(m)
	}
	link(nodes)
	return collect(nodes, func(int) bool { return true }, func(i int) Message { return messages[i] })
}

// node is a message without its text. The nodes of a group form a tree, whose root is the group's first message.
type node struct {
	index int64
	// output marks one of several items that a model may give as one answer.
	output    bool
	reasoning bool
	// tools holds the calls and the results that have an id.
	tools []Part
	links
}

// links is what link finds out about a node.
type links struct {
	// parent is an earlier node of the same group, or the node itself if it is the first.
	parent               int
	unanswered, orphaned []string
	dangling             bool
}

func newNode(m Message) node {
	content := Derive(m.Message)
	n := node{
		index:     m.Index,
		output:    m.Format == v1alpha1.FormatOpenAIResponses && content.Role == v1alpha1.RoleAssistant,
		reasoning: content.reasoning,
	}
	for _, part := range content.Parts {
		if part.CallID != "" {
			n.tools = append(n.tools, Part{Kind: part.Kind, CallID: strings.Clone(part.CallID)})
		}
	}
	return n
}

func isCall(part Part) bool { return part.Kind == PartCall }

// firstOfGroup returns the root of node i's tree, and shortens the path to it on the way.
func firstOfGroup(nodes []node, i int) int {
	for nodes[i].parent != i {
		nodes[i].parent = nodes[nodes[i].parent].parent
		i = nodes[i].parent
	}
	return i
}

func join(nodes []node, i, j int) {
	i, j = firstOfGroup(nodes, i), firstOfGroup(nodes, j)
	nodes[max(i, j)].parent = min(i, j)
}

// link joins the nodes into groups. An answer is a run of output items with consecutive indexes.
func link(nodes []node) {
	for i := range nodes {
		nodes[i].links = links{parent: i}
	}
	linkResults(nodes)
	for start := 0; start < len(nodes); {
		end := start
		for end < len(nodes) && nodes[end].output && nodes[end].index-nodes[start].index == int64(end-start) {
			end++
		}
		linkAnswer(nodes, start, end)
		start = max(end, start+1)
	}
}

// linkResults gives each result to the nearest earlier open call with its id.
func linkResults(nodes []node) {
	open := map[string][]int{}
	for i := range nodes {
		for _, part := range nodes[i].tools {
			id, calls := part.CallID, open[part.CallID]
			switch last := len(calls) - 1; {
			case isCall(part):
				open[id] = append(calls, i)
			case last >= 0 && nodes[i].index-nodes[calls[last]].index <= Reach:
				join(nodes, calls[last], i)
				open[id] = calls[:last]
			default:
				nodes[i].orphaned = append(nodes[i].orphaned, id)
			}
		}
	}
	// The calls that are still open are unanswered. Going by the messages and not by the map keeps their order fixed.
	for i := range nodes {
		for _, part := range nodes[i].tools {
			id, calls := part.CallID, open[part.CallID]
			if isCall(part) && len(calls) > 0 && calls[0] == i {
				nodes[i].unanswered, open[id] = append(nodes[i].unanswered, id), calls[1:]
			}
		}
	}
}

// linkAnswer joins the items of one answer: its calls with each other, and its reasoning with all that follows.
func linkAnswer(nodes []node, start, end int) {
	// Reasoning at the end of the answer has no output to join.
	for ; end > start && nodes[end-1].reasoning; end-- {
		nodes[end-1].dangling = true
	}
	reasoning, call := -1, -1
	for i := start; i < end; i++ {
		if reasoning < 0 && nodes[i].reasoning {
			reasoning = i
		}
		if reasoning >= 0 {
			join(nodes, reasoning, i)
		}
		if slices.ContainsFunc(nodes[i].tools, isCall) {
			if call >= 0 {
				join(nodes, call, i)
			}
			call = i
		}
	}
}

// collect builds the groups whose first nodes are wanted, from the message that each node stands for.
func collect(nodes []node, wanted func(first int) bool, message func(node int) Message) []Group {
	var groups []Group
	position := make([]int, len(nodes))
	for i := range nodes {
		n, leader := &nodes[i], firstOfGroup(nodes, i)
		if !wanted(leader) {
			continue
		}
		if leader == i {
			position[i], groups = len(groups), append(groups, Group{})
		}
		g := &groups[position[leader]]
		g.Messages = append(g.Messages, message(i))
		g.Unanswered = append(g.Unanswered, n.unanswered...)
		g.Orphaned = append(g.Orphaned, n.orphaned...)
		g.Dangling = g.Dangling || n.dangling
	}
	return groups
}

// Pairs joins each user message with the assistant message that has the next index, and leaves every
// other message single. The order stays as it is, and messages may be any selection.
func Pairs(messages []Message) [][]Message {
	var pairs [][]Message
	for len(messages) > 0 {
		size := 1
		if len(messages) > 1 && isPair(messages[0], messages[1]) {
			size = 2
		}
		pairs, messages = append(pairs, messages[:size:size]), messages[size:]
	}
	return pairs
}

func isPair(question, answer Message) bool {
	return answer.Index == question.Index+1 &&
		Derive(question.Message).Role == v1alpha1.RoleUser && Derive(answer.Message).Role == v1alpha1.RoleAssistant
}
