package view

import (
	"iter"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// group names items that are selected and dropped together: a tool group, or a single item.
type group struct {
	ids []string
	// start is the position of the first item in the scope.
	start int64
	// partial marks a tool group whose call was never stored, or which the scope cuts.
	partial bool
	// outside counts the messages that the scope cuts off, which ids leaves out.
	outside int
	// scores has the score of each hit, by id, if the group comes from a search.
	scores map[string]float64
}

func (g group) empty() bool { return len(g.ids) == 0 }

// groups returns, in order, the groups that start at a position from from and below to.
func (s *Scope) groups(from, to int64) (groups []group, err error) {
	conversation, grouped := s.source.(Conversation)
	switch {
	case !s.whole():
		groups, err = s.fixedGroups()
	case grouped:
		groups, err = s.toolGroups(conversation, from, to)
	default:
		var ids []string
		ids, err = s.source.IDs(from, to)
		for i, id := range ids {
			groups = append(groups, group{ids: []string{id}, start: from + int64(i)})
		}
	}
	return slices.DeleteFunc(groups, func(g group) bool { return g.start < from || g.start >= to }), err
}

// fixedGroups puts each tool group where the keys first name one of its messages.
func (s *Scope) fixedGroups() ([]group, error) {
	if s.fixed != nil {
		return slices.Clone(s.fixed), nil
	}
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	seen := sets.New[string]()
	for position, id := range ids {
		if seen.Has(id) {
			continue
		}
		g, err := s.groupOf(id)
		if err != nil {
			return nil, err
		}
		g.start = int64(position)
		seen.Insert(g.ids...)
		s.fixed = append(s.fixed, g)
	}
	return slices.Clone(s.fixed), nil
}

// groupOf returns the group that holds an item of the scope. Only a tool group gets its start.
func (s *Scope) groupOf(id string) (group, error) {
	conversation, grouped := s.source.(Conversation)
	if !grouped {
		return group{ids: []string{id}}, nil
	}
	index, _ := MessageIndex(id)
	groups, err := s.toolGroups(conversation, index, index+1)
	if err != nil {
		return group{}, err
	}
	return groups[0], nil
}

// toolGroups returns the groups that have a message at an index from from and below to.
func (s *Scope) toolGroups(conversation Conversation, from, to int64) ([]group, error) {
	count, err := conversation.Len()
	if err != nil {
		return nil, err
	}
	window := transcript.Window{Count: count, Read: func(from, to int64) iter.Seq2[transcript.Message, error] {
		return s.noting(conversation.Messages(from, to))
	}}
	if s.reading.bounded {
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
		g.partial = len(tools.Orphaned) > 0 || g.outside > 0
		groups[i] = g
	}
	return groups, err
}

// noting adds messages to the capture's reading as they pass.
func (s *Scope) noting(messages iter.Seq2[transcript.Message, error]) iter.Seq2[transcript.Message, error] {
	return func(yield func(transcript.Message, error) bool) {
		for m, err := range messages {
			if err == nil {
				s.reading.add(s, MessageItem(m))
			}
			if !yield(m, err) {
				return
			}
		}
	}
}
