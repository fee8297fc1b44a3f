package transcript

import "slices"

// Reader returns the messages whose indexes are at least from and below to.
type Reader func(from, to int64) ([]Message, error)

// GroupsIn returns the groups that have a message at an index from from and below to, in a transcript of
// count messages. They are the ones that Groups finds in the whole transcript, so they may reach outside
// the range. It reads past the range only while a group is still open there.
func GroupsIn(read Reader, count, from, to int64) ([]Group, error) {
	from, to = max(from, 0), min(to, count)
	if from >= to {
		return nil, nil
	}
	messages, err := read(from, to)
	if err != nil {
		return nil, err
	}
	nodes, low, high := newNodes(messages), from, to
	for step := int64(4); ; step *= 2 {
		link(nodes)
		wanted := make([]bool, len(nodes))
		for i := range nodes {
			if from <= nodes[i].Index && nodes[i].Index < to {
				wanted[first(nodes, i)] = true
			}
		}
		before, after := openEnds(nodes, wanted, low, high)
		before, after = before && low > 0, after && high < count
		if !before && !after {
			return collect(nodes, func(first int) bool { return wanted[first] }), nil
		}
		if before {
			if messages, err = read(max(low-step, 0), low); err != nil {
				return nil, err
			}
			nodes, low = slices.Concat(newNodes(messages), nodes), max(low-step, 0)
		}
		if after {
			if messages, err = read(high, min(high+step, count)); err != nil {
				return nil, err
			}
			nodes, high = append(nodes, newNodes(messages)...), min(high+step, count)
		}
	}
}

// openEnds reports whether a message before low, or one from high on, could still change a wanted group.
func openEnds(nodes []node, wanted []bool, low, high int64) (before, after bool) {
	// An answer that touches an end of what was read may go on beyond it.
	leading, trailing := 0, len(nodes)
	for leading < len(nodes) && nodes[leading].isOutput() {
		leading++
	}
	for trailing > 0 && nodes[trailing-1].isOutput() {
		trailing--
	}
	for i := range nodes {
		if n := &nodes[i]; wanted[first(nodes, i)] {
			before = before || i < leading || len(n.orphaned) > 0 && n.Index-Reach < low
			after = after || i >= trailing || len(n.unanswered) > 0 && n.Index+Reach >= high
		}
	}
	return before, after
}
