package view

import (
	"math"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

func (a *assembly) addMembers() error {
	seen := sets.New[v1alpha1.Member]()
	for i, m := range a.spec.Members {
		if seen.Has(m) {
			continue
		}
		seen.Insert(m)
		if err := a.addMember(a.parts[sourceIndex(a.spec, m.Source)], m); err != nil {
			return refusal.At("spec.members", i, err)
		}
		if a.totals.overflows() {
			return a.checkSize()
		}
	}
	for _, p := range a.parts {
		a.totals.tokens += repairTokensOf(p.said)
	}
	return a.totals.checkMembers()
}

func (a *assembly) addMember(p *part, m v1alpha1.Member) error {
	ids, err := p.memberIDs(m)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if p.members.Has(id) || a.totals.overflows() {
			continue
		}
		p.members.Insert(id)
		item, err := a.read(p, group{}, id)
		if err != nil {
			return err
		}
		entry := encode(p.scope.spec.Name, item)
		a.members = append(a.members, entry)
		if a.spec.Budget != nil {
			a.totals.tokens += price(item, math.MaxInt64) // a member counts even if it does not fit
			if item.Message != nil {
				p.said = append(p.said, *item.Message)
			}
		}
		if err := a.totals.addBytes(entry); err != nil {
			return err
		}
	}
	return nil
}

// memberIDs returns the id of a member's item. If the source has a select, the member brings its whole tool group.
// The select could otherwise put the rest of that group somewhere else, or the budget could drop it.
func (p *part) memberIDs(m v1alpha1.Member) ([]string, error) {
	item, found, err := p.scope.ReadMember(m)
	if !found {
		return nil, err
	}
	alone := []string{item.id()}
	if p.scope.spec.Select == nil {
		return alone, nil
	}
	g, err := p.scope.groupOf(item.id())
	if !p.allows(g) {
		return alone, err
	}
	return g.ids, err
}
