package view

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// share is one source's part in a capture.
type share struct {
	scope *Scope
	// members and excluded hold ids.
	members, excluded sets.Set[string]
	// offer is nil without a select, and once the source has nothing more that fits.
	offer  offer
	kept   []shown
	tokens int64
}

// offer is what a select chooses, starting with what a budget keeps longest.
type offer interface {
	// next returns an empty group at the end.
	next() (group, error)
	// rest counts the items that next has not returned.
	rest() (int64, error)
}

// shown is a selected entry with its position.
type shown struct {
	v1alpha1.Entry
	position int64
}

// member returns the id of a member's item. Where a select could give the rest of its tool group, to be put
// elsewhere or dropped, the member brings that along.
func (s *share) member(key string) ([]string, error) {
	item, err := s.scope.Read(key)
	alone := []string{item.id()}
	if err != nil || s.scope.spec.Select == nil {
		return alone, err
	}
	g, err := s.scope.groupOf(item.id())
	if g.partial || s.excluded.HasAny(g.ids...) {
		return alone, err
	}
	return g.ids, err
}

// start makes the offer of a source that has a select. Spent is what the members have taken.
func (s *share) start(where *filter, hitsOnly bool, spent account) error {
	chosen := &selection{
		scope: s.scope, rule: *s.scope.spec.Select, filter: where, excluded: s.excluded, members: s.members,
	}
	err := chosen.start()
	if s.offer = chosen; err == nil && chosen.rule.Search != nil {
		s.offer, err = newSearch(chosen, hitsOnly, spent)
	}
	return err
}

// show returns the entry for an item of a group.
func (s *share) show(g group, item Item) shown {
	entry := shown{Entry: Encode(s.scope.spec.Name, item), position: g.start}
	if item.Message != nil && s.scope.whole() {
		entry.position = item.Message.Index // the messages of two groups may alternate
	}
	if score, hit := g.scores[item.id()]; hit {
		entry.Score = strconv.FormatFloat(score, 'g', 6, 64)
	}
	return entry
}

func (s *share) entries() []v1alpha1.Entry {
	if rule := s.scope.spec.Select; rule != nil && rule.Search == nil {
		slices.SortStableFunc(s.kept, func(a, b shown) int { return cmp.Compare(a.position, b.position) })
	}
	entries := make([]v1alpha1.Entry, len(s.kept))
	for i := range s.kept {
		entries[i] = s.kept[i].Entry
	}
	return entries
}
