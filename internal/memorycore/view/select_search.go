package view

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	ranking "github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	maxHits       = 1000
	defaultHits   = 10
	maxQueryBytes = 4096
	maxNotes      = 32
)

func validateSearch(rule v1alpha1.SelectSearch) error {
	if rule.Limit < 0 || rule.Limit > maxHits {
		return refusal.Invalid("select.search.limit", "must be from 1 to %d", maxHits)
	}
	if _, err := ranking.ParseHalfLife(rule.HalfLife); err != nil {
		return refusal.Under("select.search.halfLife", err)
	}
	if err := value.CheckNote("select.search.query", rule.Query, maxQueryBytes); err != nil {
		return err
	}
	return value.CheckContent("select.search.query", rule.Query)
}

// noteIn returns the Note of a Query in a source. A search of many sources lists only the first that need one.
func noteIn(notes *[]v1alpha1.WordsOnly, source string) func(v1alpha1.WordsOnly) {
	return func(note v1alpha1.WordsOnly) {
		if note.Source = source; len(*notes) < maxNotes {
			*notes = append(*notes, note)
		}
	}
}

// search holds the candidates of a select with a search: the hits that the rest of the select allows, best first.
type search struct {
	within *walk
	// grouped means that each hit brings its tool group.
	grouped bool
	// In a whole scope, the group of a hit must start at a position from from and below to.
	from, to int64
	// listed holds the chosen groups of a scope with keys, by the ids of their items.
	listed map[string]group

	// hits holds the ids that next has not returned, either in their turn or in the group of a better hit.
	hits   []string
	scores map[string]Hit
	// full means that the hits are already more than the capture can return. Further hits are only counted, in unread.
	// They are not read, so that count includes those that the filter or their tool groups would rule out.
	full   bool
	unread int64
}

// newSearch runs the search. Spent is what the capture has taken before its selections.
func newSearch(rule v1alpha1.SelectSearch, within *walk, hitsOnly bool, spent totals) (*search, error) {
	s := &search{within: within, grouped: within.scope.hasMessages() && !hitsOnly, scores: map[string]Hit{}}
	query, err := s.narrow()
	if err != nil || query.From >= query.To {
		return s, err
	}
	query.Text, query.Limit, query.Keep = rule.Query, int(cmp.Or(rule.Limit, defaultHits)), s.keeps
	query.HalfLife, query.Note = rule.HalfLife, noteIn(&within.wordsOnly, within.scope.spec.Name)
	weighed := 0
	for hit, err := range within.scope.source.Search(query) {
		if err != nil {
			return nil, err
		}
		if s.full {
			s.unread++
			continue
		}
		s.hits, s.scores[hit.ID] = append(s.hits, hit.ID), hit
		// Once the capture has read much, the hits are weighed, so that the filter reads none that cannot be returned.
		for ; !within.scope.reads.mayCount() && !s.full && weighed < len(s.hits); weighed++ {
			if s.full, err = s.fills(&spent, s.hits[weighed]); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// fills adds a hit to spent, and reports whether the capture would end there even if it had no other source.
func (s *search) fills(spent *totals, id string) (bool, error) {
	item, err := s.within.scope.get(id)
	if err != nil {
		return true, err
	}
	if item = clip(item, spent.budget); !spent.spend(item) {
		return true, nil
	}
	err = spent.addBytes(encode(s.within.scope.spec.Name, item))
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
		return Query{To: size}, s.eachChosen(func(g group) {
			for _, id := range g.ids {
				s.listed[id] = g
			}
		})
	case w.room >= size-w.from:
		// There is no last, or it leaves nothing out.
	case w.filter == nil && !w.scope.hasMessages():
		s.from = max(s.from, s.to-w.room)
	default:
		// The walk is needed only to find how far back last reaches, since keeps filters each hit.
		s.from = s.to
		err = s.eachChosen(func(g group) { s.from = g.start })
	}
	if s.grouped && s.from < s.to {
		// A group that starts before the end may reach past it.
		return Query{From: s.from, To: min(s.to+transcript.Reach, size)}, err
	}
	return Query{From: s.from, To: s.to}, err
}

// eachChosen visits each group that the rest of the select chooses, newest first.
func (s *search) eachChosen(visit func(group)) error {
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
	switch {
	case s.within.members.Has(id), s.within.excluded.Has(id), s.listed != nil && s.listed[id].empty():
		return false, nil
	case s.full:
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
		return s.within.additions(s.listed[id]), nil
	case !s.grouped:
		return group{ids: []string{id}}, nil
	}
	g, err := s.within.scope.groupOf(id)
	if err != nil || g.start < s.from || g.start >= s.to {
		return group{}, err
	}
	return s.within.additions(g), nil
}

func (s *search) next() (group, error) {
	if len(s.hits) == 0 {
		return group{}, nil
	}
	g, err := s.groupOf(s.hits[0])
	s.hits, g.scores = s.hits[1:], s.scores
	if len(g.ids) > 1 { // the group may bring later hits with it
		s.hits = slices.DeleteFunc(s.hits, sets.New(g.ids...).Has)
	}
	return g, err
}

func (s *search) countRest() (int64, error) {
	count := s.unread
	for s.within.scope.reads.mayCount() {
		g, err := s.next()
		if err != nil || g.empty() {
			return count, err
		}
		count += int64(len(g.ids))
	}
	return count + int64(len(s.hits)), nil
}
