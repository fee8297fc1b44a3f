package view

import (
	"iter"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// windowBytes bounds what a bounded capture holds to find tool groups. It fits some 20,000 messages.
const windowBytes = 4 << 20

// group names items that are selected and dropped together: a tool group, or a single item.
type group struct {
	ids []string
	// start is the position of the first item in the scope.
	start int64
	// partial marks a tool group that is stray, or which a retraction or the scope cuts.
	partial bool
	// retracted marks one that a retraction cuts. Like the messages that went, it does not count against last.
	retracted bool
	// stray marks one that is only results whose calls were never stored.
	stray bool
	// unanswered counts the calls that have no result, and orphaned the results that have no call.
	unanswered, orphaned int
	// open holds the ids of a window's newest tool group, if that has calls which the agent is about to run.
	// Waiting is their number.
	open    []string
	waiting int
	// outside counts the messages that the scope cuts off, which ids leaves out.
	outside int
	// scores has each hit, by id, if the group comes from a search.
	scores map[string]Hit
}

func (g group) empty() bool { return len(g.ids) == 0 }

func (s *Scope) hasMessages() bool {
	_, is := s.source.(Conversation)
	return is
}

// groups returns, in order, the groups that start at a position from from and below to.
// It also counts those of the positions that are empty, because their messages were retracted.
func (s *Scope) groups(from, to int64) (groups []group, empty int64, err error) {
	switch {
	case !s.whole():
		err = s.findKeyedGroups()
		groups = slices.Clone(s.keyed)
	case s.hasMessages():
		groups, err = s.toolGroups(from, to)
		empty = to - from - countMessages(groups, from, to)
	default:
		var ids []string
		ids, err = s.source.IDs(from, to)
		for i, id := range ids {
			groups = append(groups, group{ids: []string{id}, start: from + int64(i)})
		}
	}
	return slices.DeleteFunc(groups, func(g group) bool { return g.start < from || g.start >= to }), empty, err
}

// countMessages counts the messages of groups whose indexes are at least from and below to.
func countMessages(groups []group, from, to int64) (count int64) {
	for _, g := range groups {
		for _, id := range g.ids {
			if index, _ := MessageIndex(id); from <= index && index < to {
				count++
			}
		}
	}
	return count
}

// findKeyedGroups fills s.keyed, once. It puts each tool group where the keys first name one of its messages.
func (s *Scope) findKeyedGroups() error {
	if s.keyed != nil {
		return nil
	}
	ids, err := s.ids()
	if err != nil {
		return err
	}
	seen := sets.New[string]()
	for position, id := range ids {
		if seen.Has(id) {
			continue
		}
		g, err := s.groupOf(id)
		if err != nil {
			return err
		}
		g.start = int64(position)
		seen.Insert(g.ids...)
		s.keyed = append(s.keyed, g)
	}
	return nil
}

// groupOf returns the group that holds an item of the scope. It sets start only for messages.
func (s *Scope) groupOf(id string) (group, error) {
	if !s.hasMessages() {
		return group{ids: []string{id}}, nil
	}
	index, _ := MessageIndex(id)
	groups, err := s.toolGroups(index, index+1)
	if err != nil {
		return group{}, err
	}
	return groups[0], nil
}

// toolGroups returns the groups that have a message at an index from from and below to.
func (s *Scope) toolGroups(from, to int64) ([]group, error) {
	count, err := s.source.Len()
	if err != nil {
		return nil, err
	}
	window := transcript.Window{Count: count, Read: s.messages}
	if s.reads.bounded {
		window.MaxBytes = windowBytes
	}
	found, err := window.Groups(from, to)
	groups := make([]group, len(found))
	for i, tools := range found {
		g := group{start: tools.Messages[0].Index}
		for _, m := range tools.Messages {
			if id := strconv.FormatInt(m.Index, 10); s.whole() || s.keys.Has(id) {
				g.ids = append(g.ids, id)
			} else {
				g.outside++
			}
		}
		g.partial, g.retracted, g.stray = tools.Stray || tools.Cut || g.outside > 0, tools.Cut, tools.Stray
		g.unanswered, g.orphaned = len(tools.Unanswered), len(tools.Orphaned)
		groups[i] = g
	}
	return groups, err
}

// messages yields the messages of a Conversation, and adds each to the capture's reads.
func (s *Scope) messages(from, to int64) iter.Seq2[transcript.Message, error] {
	return func(yield func(transcript.Message, error) bool) {
		for m, err := range s.source.(Conversation).Messages(from, to) {
			if err == nil {
				s.reads.add(s, MessageItem(m))
			}
			if !yield(m, err) {
				return
			}
		}
	}
}
