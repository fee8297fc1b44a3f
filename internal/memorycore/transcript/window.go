package transcript

import (
	"cmp"
	"iter"
	"slices"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// What a node and each of its calls and results take in memory, besides their ids.
const nodeBytes, toolBytes = 200, 100

// Window finds the groups in a part of a transcript. It keeps no message's text.
type Window struct {
	// Read yields the messages whose indexes are in the range [from, to), less those that are retracted.
	Read func(from, to int64) iter.Seq2[Message, error]
	// Count is the index of the next message.
	Count int64
	// MaxBytes, unless it is 0, bounds the memory that one call of Groups takes.
	MaxBytes int
}

// Groups returns the groups that have a message in the range [from, to). They are the ones that the function Groups
// finds in the whole transcript, so they may reach outside the range, but each of their messages has only its Index.
// It reads past the range, in steps that double, only while a group is still open there.
func (w Window) Groups(from, to int64) ([]Group, error) {
	from, to = max(from, 0), min(to, w.Count)
	if from >= to {
		return nil, nil
	}
	read := span{Window: w, low: from, high: from}
	err := read.widen(from, to)
	for step := int64(4); err == nil; step *= 2 {
		nodes := read.nodes
		link(nodes)
		wanted := make([]bool, len(nodes))
		for i := range nodes {
			if from <= nodes[i].index && nodes[i].index < to {
				wanted[firstOfGroup(nodes, i)] = true
			}
		}
		low, high := read.low, read.high
		before, after := openEnds(nodes, wanted, low, high)
		if before {
			low = max(low-step, 0)
		}
		if after {
			high = min(high+step, w.Count)
		}
		if low == read.low && high == read.high {
			indexOnly := func(i int) Message { return Message{Index: nodes[i].index} }
			return read.markCut(collect(nodes, func(first int) bool { return wanted[first] }, indexOnly)), nil
		}
		err = read.widen(low, high)
	}
	return nil, err
}

// span holds the nodes of the messages that have been read, which are those in the range [low, high).
type span struct {
	Window
	low, high int64
	nodes     []node
	bytes     int
}

// markCut finds the groups whose ends were retracted. The span reaches past each group that lacks its end.
func (s *span) markCut(groups []Group) []Group {
	byIndex := func(n node, index int64) int { return cmp.Compare(n.index, index) }
	for i, g := range groups {
		next := g.Messages[len(g.Messages)-1].Index + 1
		_, exists := slices.BinarySearchFunc(s.nodes, next, byIndex)
		groups[i].Cut = !g.Whole() && next < s.high && !exists
	}
	return groups
}

func (s *span) widen(low, high int64) error {
	before, err := s.load(low, s.low)
	if err != nil {
		return err
	}
	after, err := s.load(s.high, high)
	s.nodes, s.low, s.high = slices.Concat(before, s.nodes, after), low, high
	return err
}

func (s *span) load(from, to int64) ([]node, error) {
	if from == to {
		return nil, nil
	}
	var nodes []node
	for m, err := range s.Read(from, to) {
		if err != nil {
			return nil, err
		}
		n := newNode(m)
		s.bytes += nodeBytes
		for _, part := range n.tools {
			s.bytes += toolBytes + len(part.CallID) + len(part.Tool)
		}
		if s.MaxBytes > 0 && s.bytes > s.MaxBytes {
			return nil, refusal.TooLarge("", "too many calls, results and items of one answer lie around message %d "+
				"to find their tool groups; select another range, or capture the View from Go", m.Index)
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// openEnds reports whether a message before low, or one from high on, could still change a wanted group.
func openEnds(nodes []node, wanted []bool, low, high int64) (before, after bool) {
	// An answer that touches an end of what was read may go on beyond it.
	leading, trailing := 0, len(nodes)
	for leading < len(nodes) && nodes[leading].output && nodes[leading].index == low+int64(leading) {
		leading++
	}
	for next := high; trailing > 0 && nodes[trailing-1].output && nodes[trailing-1].index == next-1; next-- {
		trailing--
	}
	for i := range nodes {
		if n := &nodes[i]; wanted[firstOfGroup(nodes, i)] {
			back, ahead := n.horizon()
			before = before || i < leading || n.index-back < low
			after = after || i >= trailing || n.index+ahead >= high
		}
	}
	return before, after
}

// horizon is how far from a node another message could still change what its calls and results are paired with.
func (n *node) horizon() (back, ahead int64) {
	if len(n.orphaned) > 0 || n.reversed {
		back, ahead = Reach, lead
	}
	if len(n.unanswered) > 0 || n.reversed {
		back, ahead = max(back, lead), Reach
	}
	return back, ahead
}
