package view

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// search is the offer of a select with a search: the best hits that the rest of the select allows, best first.
type search struct {
	within *selection
	// grouped means that each hit brings its tool group.
	grouped bool
	// In a whole scope, the group of a hit must start at a position from from and below to.
	from, to int64
	// listed holds the chosen groups of a scope with keys, by the ids of their items.
	listed map[string]group

	// hits holds the ids that next has not reached, and given those that the group of a better hit has brought.
	hits   []string
	given  sets.Set[string]
	scores map[string]float64
	// full means that the hits are more than the capture can return. Further ones are counted in unread, and since
	// they are not read, the count includes those that the filter or their tool groups would rule out.
	full   bool
	unread int64
}

// newSearch runs the search. Spent is what the capture has taken before its selections.
func newSearch(within *selection, hitsOnly bool, spent account) (*search, error) {
	_, conversation := within.scope.source.(Conversation)
	s := &search{
		within: within, grouped: conversation && !hitsOnly, given: sets.New[string](), scores: map[string]float64{},
	}
	query, err := s.narrow()
	if err != nil || query.From >= query.To {
		return s, err
	}
	rule := within.rule.Search
	query.Text, query.Limit, query.Keep = rule.Query, int(cmp.Or(rule.Limit, defaultHits)), s.keeps
	weighed := 0
	for hit, err := range within.scope.source.Search(query) {
		if err != nil {
			return nil, err
		}
		if s.full {
			s.unread++
			continue
		}
		s.hits, s.scores[hit.ID] = append(s.hits, hit.ID), hit.Score
		for ; !within.scope.reading.mayCount() && !s.full && weighed < len(s.hits); weighed++ {
			if s.full, err = s.fills(&spent, s.hits[weighed]); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// fills adds a hit to an account, and reports whether the capture would end there even if it had no other source.
func (s *search) fills(spent *account, id string) (bool, error) {
	item, err := s.within.scope.get(id)
	if err != nil || !spent.spend(item) {
		return true, err
	}
	err = spent.addBytes(Encode(s.within.scope.spec.Name, item))
	return spent.overflows(), err
}

// narrow applies the rest of the select, and returns a Query with the positions at which a hit may lie.
func (s *search) narrow() (Query, error) {
	w := s.within
	size, err := w.scope.source.Len()
	if err != nil {
		return Query{}, err
	}
	s.from, s.to = w.from, w.to
	switch {
	case !w.scope.whole():
		s.listed = map[string]group{}
		return Query{To: size}, s.walk(func(g group) {
			for _, id := range g.ids {
				s.listed[id] = g
			}
		})
	case w.room >= size-w.from:
		// There is no last, or it leaves nothing out.
	case w.filter == nil && !s.grouped:
		s.from = max(s.from, s.to-w.room)
	default:
		// All that matters of last is where it ends, since a hit passes the filter itself.
		s.from = s.to
		err = s.walk(func(g group) { s.from = g.start })
	}
	if s.grouped && s.from < s.to {
		// A group that starts before the end may reach past it.
		return Query{From: s.from, To: min(s.to+transcript.Reach, size)}, err
	}
	return Query{From: s.from, To: s.to}, err
}

// walk visits each group that the rest of the select chooses, newest first.
func (s *search) walk(visit func(group)) error {
	for !s.within.ended() {
		g, err := s.within.advance()
		if err != nil {
			return err
		}
		if !g.empty() {
			visit(g)
		}
	}
	return nil
}

// keeps reports whether an item is searched. It reads the item only for a filter or a tool group.
func (s *search) keeps(id string) (bool, error) {
	if s.within.members.Has(id) || s.within.excluded.Has(id) || s.listed != nil && s.listed[id].empty() {
		return false, nil
	}
	if s.full {
		return true, nil
	}
	if passes, err := s.within.anyPasses(id); err != nil || !passes {
		return false, err
	}
	g, err := s.groupOf(id)
	return !g.empty(), err
}

// groupOf returns what a hit adds to the capture, which may be nothing.
func (s *search) groupOf(id string) (group, error) {
	switch {
	case s.listed != nil:
		return s.within.admit(s.listed[id]), nil
	case !s.grouped:
		return group{ids: []string{id}}, nil
	}
	g, err := s.within.scope.groupOf(id)
	if err != nil || g.start < s.from || g.start >= s.to {
		return group{}, err
	}
	return s.within.admit(g), nil
}

func (s *search) next() (group, error) {
	for len(s.hits) > 0 && s.given.Has(s.hits[0]) {
		s.hits = s.hits[1:]
	}
	if len(s.hits) == 0 {
		return group{}, nil
	}
	g, err := s.groupOf(s.hits[0])
	s.hits, g.scores = s.hits[1:], s.scores
	for _, id := range g.ids {
		if _, hit := s.scores[id]; hit {
			s.given.Insert(id)
		}
	}
	return g, err
}

func (s *search) rest() (int64, error) {
	count := s.unread
	for s.within.scope.reading.mayCount() {
		g, err := s.next()
		if err != nil || g.empty() {
			return count, err
		}
		count += int64(len(g.ids))
	}
	for _, id := range s.hits {
		if !s.given.Has(id) {
			count++
		}
	}
	return count, nil
}
