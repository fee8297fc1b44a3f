package view

import (
	"cmp"

	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// ranked yields the units of a search, best first.
type ranked struct{ units []unit }

func (r *ranked) next() (u unit, _ error) {
	if len(r.units) > 0 {
		u, r.units = r.units[0], r.units[1:]
	}
	return u, nil
}

func (r *ranked) rest() (count int64, _ error) {
	for _, u := range r.units {
		count += int64(len(u.items))
	}
	return count, nil
}

// searcher decides which items a search may find, and what each brings along.
type searcher struct {
	*selection
	grouped bool
	// listed holds the units of the whole selection by their items, where an item alone does not tell whether it is in it.
	listed map[string]unit
}

// search takes the best hits that the rest of the select allows. Each brings its tool group, unless hitsOnly.
func (s *selection) search(hitsOnly bool) (*ranked, error) {
	_, conversation := s.scope.source.(Conversation)
	in := searcher{selection: s, grouped: conversation && !hitsOnly}
	if s.rule.Last != nil || !s.scope.whole() || s.rule.Range != nil && !conversation {
		if err := in.list(); err != nil {
			return nil, err
		}
	}
	hits, err := s.scope.source.Search(s.rule.Search.Query, int(cmp.Or(s.rule.Search.Limit, defaultHits)), in.keeps)
	if err != nil {
		return nil, err
	}
	var found ranked
	taken := map[string]*placed{}
	for _, hit := range hits {
		if taken[hit.Item.identity()] == nil {
			u, err := in.unitOf(hit.Item)
			if err != nil {
				return nil, err
			}
			for i := range u.items {
				taken[u.items[i].identity()] = &u.items[i]
			}
			found.units = append(found.units, u)
		}
		taken[hit.Item.identity()].score = &hit.Score
	}
	return &found, nil
}

func (s *searcher) list() error {
	s.listed = map[string]unit{}
	for {
		u, err := s.nextChosen()
		if err != nil || len(u.items) == 0 {
			return err
		}
		for _, p := range u.items {
			s.listed[p.identity()] = u
		}
	}
}

// keeps is a Keep.
func (s *searcher) keeps(identity string, read func() (Item, error)) (bool, error) {
	if s.members.Has(identity) || !s.mayHold(identity) {
		return false, nil
	}
	item, err := read()
	if err != nil {
		return false, err
	}
	if passes, err := s.filter.passes(item); err != nil || !passes {
		return false, err
	}
	u, err := s.unitOf(item)
	return len(u.items) > 0, err
}

// mayHold rules out, without reading it, an item that lies outside the selection.
func (s *searcher) mayHold(identity string) bool {
	if s.listed != nil {
		return len(s.listed[identity].items) > 0
	}
	if _, conversation := s.scope.source.(Conversation); !conversation {
		return true
	}
	// A group that starts before the end may reach past it.
	index, _ := MessageIndex(identity)
	return s.from <= index && index < s.to+transcript.Reach
}

// unitOf returns what a hit adds to the capture, which may be nothing.
func (s *searcher) unitOf(item Item) (unit, error) {
	switch {
	case s.listed != nil:
		return s.admit(s.listed[item.identity()]), nil
	case !s.grouped:
		return s.admit(unit{items: []placed{{Item: item}}}), nil
	}
	u, err := s.scope.unitOf(item)
	if err != nil || u.start() < s.from || u.start() >= s.to {
		return unit{}, err
	}
	return s.admit(u), nil
}
