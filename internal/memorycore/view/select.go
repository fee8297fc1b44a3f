package view

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// A selection is read in growing steps, so that what a budget or last leaves out is never read.
const (
	firstStep = 32
	lastStep  = 512
)

// selection yields what one source's select chooses, starting with what a budget keeps longest.
type selection struct {
	scope  *Scope
	rule   v1alpha1.Select
	filter *filter
	// excluded holds keys, and members the identities of the items that the capture has already.
	excluded, members sets.Set[string]

	// The units that start at positions from from and below to are still to be read.
	from, to, step int64
	// pending holds units that were read. The last one is the next.
	pending []unit
	// room is how many more items last allows.
	room int64
	// unseen is the number of positions in the window that no unit has covered yet.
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

// next returns the newest unit that is left, or an empty one at the end.
func (s *selection) next() (unit, error) {
	for {
		u, err := s.nextChosen()
		if err != nil || len(u.items) == 0 {
			return unit{}, err
		}
		if u = s.admit(u); len(u.items) > 0 {
			return u, nil
		}
	}
}

// nextChosen is next before exclusions, which make a selection shorter and pull nothing else in.
func (s *selection) nextChosen() (unit, error) {
	for s.room > 0 && (len(s.pending) > 0 || s.from < s.to) {
		if len(s.pending) == 0 {
			if err := s.read(); err != nil {
				return unit{}, err
			}
			continue
		}
		u := s.pending[len(s.pending)-1]
		s.pending, s.unseen = s.pending[:len(s.pending)-1], s.unseen-int64(len(u.items))
		if s.rule.ActiveSegment && u.items[0].Message.Index < s.segmentStart() {
			continue
		}
		passes, err := s.filter.passesAny(u)
		if err != nil {
			return unit{}, err
		}
		if !passes {
			continue
		}
		if s.room -= int64(len(u.items)); s.room >= 0 {
			return u, nil
		}
	}
	return unit{}, nil
}

func (s *selection) read() (err error) {
	step := s.step
	if s.filter == nil {
		step = min(step, s.room)
	}
	from := max(s.from, s.to-step)
	s.pending, err = s.scope.units(from, s.to)
	s.to, s.step = from, min(2*s.step, lastStep)
	return err
}

// admit returns what a chosen unit adds to the capture, which may be nothing.
func (s *selection) admit(u unit) unit {
	if u.partial || slices.ContainsFunc(u.items, func(p placed) bool { return named(s.excluded, p.Item) }) {
		return unit{}
	}
	return unit{items: slices.DeleteFunc(slices.Clone(u.items), func(p placed) bool { return s.members.Has(p.identity()) })}
}

// rest counts the items that are left. A long history with no filter is not read just to be counted,
// so its count includes whatever is excluded or a member there.
func (s *selection) rest() (int64, error) {
	if s.filter == nil && s.scope.whole() && min(s.unseen, s.room) > lastStep {
		return min(s.unseen, s.room), nil
	}
	var count int64
	for {
		u, err := s.next()
		if err != nil || len(u.items) == 0 {
			return count, err
		}
		count += int64(len(u.items))
	}
}
