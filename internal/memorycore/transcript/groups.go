package transcript

import (
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Group is messages that a provider accepts only together: calls made at once, their results, and the
// reasoning that led to them. Any other message is a group of one.
type Group struct {
	// Messages are in order. Those of another group may lie between them.
	Messages []Message
	// Unanswered lists the ids of calls that have no result, or none yet.
	Unanswered []string
	// Orphaned lists the ids of results that have no open call.
	Orphaned []string
	// Stray marks a group that has nothing but such results, and so nothing that a model could use.
	Stray bool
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
	output bool
	// streamed marks one whose calls may have only their order to tell them apart.
	streamed  bool
	reasoning bool
	speaks    bool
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
	// reversed marks a call and a result that came in the wrong order. Messages further away could part them.
	reversed bool
}

func newNode(m Message) node {
	content := Derive(m.Message)
	answers := content.Role == v1alpha1.RoleAssistant
	n := node{index: m.Index, reasoning: content.reasoning, speaks: content.speaks}
	n.streamed = answers && m.Format == v1alpha1.FormatGemini
	n.output = n.streamed || answers && m.Format == v1alpha1.FormatOpenAIResponses
	for _, part := range content.Parts {
		if part.CallID != "" {
			id, tool := strings.Clone(part.CallID), strings.Clone(part.Tool)
			n.tools = append(n.tools, Part{Kind: part.Kind, CallID: id, Tool: tool})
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

// linkResults joins each result with its call.
func linkResults(nodes []node) {
	var tools []Link
	var owners []int
	var answer int64
	for i, n := range nodes {
		if i == 0 || !n.streamed || !nodes[i-1].streamed || nodes[i-1].index+1 != n.index {
			answer = n.index
		}
		for _, part := range n.tools {
			tools, owners = append(tools, Link{part, n.index, answer}), append(owners, i)
		}
	}
	for i, partner := range Pair(tools) {
		switch n, tool := &nodes[owners[i]], tools[i]; {
		case partner != Unpaired:
			join(nodes, owners[i], owners[partner])
			n.reversed = n.reversed || isCall(tool.Part) == (partner < i)
		case isCall(tool.Part):
			n.unanswered = append(n.unanswered, tool.CallID)
		default:
			n.orphaned = append(n.orphaned, tool.CallID)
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
			position[i], groups = len(groups), append(groups, Group{Stray: true})
		}
		g := &groups[position[leader]]
		g.Messages = append(g.Messages, message(i))
		g.Unanswered = append(g.Unanswered, n.unanswered...)
		g.Orphaned = append(g.Orphaned, n.orphaned...)
		g.Dangling = g.Dangling || n.dangling
		g.Stray = g.Stray && !n.speaks && len(n.orphaned) == len(n.tools) && slices.ContainsFunc(n.orphaned, HasOwnID)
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
