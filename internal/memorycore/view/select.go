package view

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// A selection finds its groups in growing steps, so that most of what a budget or last leaves out is never read.
const (
	firstStep = 8
	lastStep  = 512
)

// selection is the offer of a select, newest first. A search chooses among what it allows.
type selection struct {
	scope  *Scope
	rule   v1alpha1.Select
	filter *filter
	// excluded holds ids, and members the ids of the items that the capture has already.
	excluded, members sets.Set[string]

	// The groups that start at positions from from and below to are still to be found.
	from, to, step int64
	// pending holds groups that were found. The last one is the next.
	pending []group
	// room is how many more items last allows.
	room int64
	// unseen is the number of positions in the window that no group has covered yet.
	unseen int64
}

// start narrows the selection to its window.
func (s *selection) start() error {
	size, err := s.scope.size()
	s.to, s.step, s.room = size, firstStep, math.MaxInt64
	if r := s.rule.Range; r != nil {
		s.from = min(r.Start, size)
		s.to = s.from + min(r.Count, size-s.from)
	}
	if s.rule.ActiveSegment && s.scope.whole() {
		s.from = max(s.from, s.segmentStart())
	}
	if s.rule.Last != nil {
		s.room = int64(*s.rule.Last)
	}
	s.unseen = max(s.to-s.from, 0)
	return err
}

func (s *selection) segmentStart() int64 { return s.scope.source.(Conversation).SegmentStart() }

func (s *selection) ended() bool { return s.room <= 0 || len(s.pending) == 0 && s.from >= s.to }

func (s *selection) next() (group, error) {
	for !s.ended() {
		g, err := s.advance()
		if g = s.admit(g); err != nil || !g.empty() {
			return g, err
		}
	}
	return group{}, nil
}

// rest counts a long history with no filter unread, and likewise whatever is left once the capture has read enough.
// That part of the count includes what is excluded, a member or filtered out.
func (s *selection) rest() (int64, error) {
	var count int64
	long := s.filter == nil && s.scope.whole() && min(s.unseen, s.room) > lastStep
	for !s.ended() {
		if long || !s.scope.reading.mayCount() {
			return count + max(min(s.unseen, s.room), 0), nil
		}
		g, err := s.advance()
		if err != nil {
			return 0, err
		}
		count += int64(len(s.admit(g).ids))
	}
	return count, nil
}

// advance moves past the newest group that is left, and returns it if the select chooses it. Exclusions come
// afterwards, so they make a selection shorter and pull nothing else in.
func (s *selection) advance() (group, error) {
	if len(s.pending) == 0 {
		return group{}, s.findMore()
	}
	g := s.pending[len(s.pending)-1]
	s.pending, s.unseen = s.pending[:len(s.pending)-1], s.unseen-int64(len(g.ids))
	if index, _ := MessageIndex(g.ids[0]); s.rule.ActiveSegment && index < s.segmentStart() {
		return group{}, nil
	}
	if passes, err := s.anyPasses(g.ids...); err != nil || !passes {
		return group{}, err
	}
	if s.room -= int64(len(g.ids) + g.outside); s.room < 0 {
		return group{}, nil
	}
	return g, nil
}

func (s *selection) findMore() (err error) {
	step := s.step
	if s.filter == nil {
		// Positions that were passed and are still unseen belong to a group that starts further back.
		// Going back at least as far again finds the start of a long one in few steps.
		step = min(step, max(s.room, s.unseen-(s.to-s.from)))
	}
	from := max(s.from, s.to-step)
	s.pending, err = s.scope.groups(from, s.to)
	s.to, s.step = from, min(2*s.step, lastStep)
	return err
}

// anyPasses reports whether one of the items passes the filter. Without a filter it reads none.
func (s *selection) anyPasses(ids ...string) (bool, error) {
	if s.filter == nil {
		return true, nil
	}
	for _, id := range ids {
		item, err := s.scope.get(id)
		if err != nil {
			return false, err
		}
		if passes, err := s.filter.passes(item); passes || err != nil {
			return passes, err
		}
	}
	return false, nil
}

// admit returns what a chosen group adds to the capture, which may be nothing.
func (s *selection) admit(g group) group {
	if g.partial || s.excluded.HasAny(g.ids...) {
		return group{}
	}
	g.ids = slices.DeleteFunc(slices.Clone(g.ids), s.members.Has)
	return g
}
