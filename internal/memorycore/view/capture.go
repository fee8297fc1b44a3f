package view

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Options are what differs between the callers of Capture.
type Options struct {
	// MaxBytes bounds the encoded entries, unless it is 0.
	MaxBytes int
	// Expected, if set, must be the current basis.
	Expected *v1alpha1.ViewBasis
	// HitsOnly is for a list of search results, which unlike a model's context has no use for tool groups.
	HitsOnly bool
	// Done, if set, is closed when nobody waits for the capture any longer.
	Done <-chan struct{}
}

// Capture returns the entries of a valid View. The sources are in the order of spec.sources.
func Capture(v *v1alpha1.View, sources []Source, options Options) (v1alpha1.Capture, error) {
	basis := Basis(v, sources)
	if options.Expected != nil {
		if err := CheckBasis(*options.Expected, basis); err != nil {
			return v1alpha1.Capture{}, err
		}
	}
	c := capture{spec: v.Spec, options: options, account: account{budget: v.Spec.Budget, maxBytes: options.MaxBytes}}
	for i, source := range v.Spec.Sources {
		c.shares = append(c.shares, &share{scope: NewScope(source, sources[i]), members: sets.New[string](), excluded: sets.New[string]()})
	}
	for _, m := range v.Spec.Exclude {
		c.share(m).excluded.Insert(m.Key)
	}
	for _, step := range []func() error{c.addMembers, c.startSelections, c.fill, c.account.checkSize} {
		if err := step(); err != nil {
			return v1alpha1.Capture{}, err
		}
	}
	entries := c.members
	for _, s := range c.shares {
		entries = append(entries, s.entries()...)
	}
	return v1alpha1.Capture{Basis: &basis, Entries: entries, Count: int64(len(entries)), Tokens: c.account.tokens, Dropped: c.dropped}, nil
}

type capture struct {
	spec    v1alpha1.ViewSpec
	options Options
	shares  []*share
	members []v1alpha1.Entry
	account account
	dropped int64
}

// share is one source's part in a capture.
type share struct {
	scope             *Scope
	members, excluded sets.Set[string]
	// offer is nil without a select, and once the source has nothing more that fits.
	offer interface {
		next() (unit, error)
		rest() (int64, error)
	}
	kept   []shown
	tokens int64
}

// shown is a selected entry with its position.
type shown struct {
	v1alpha1.Entry
	position int64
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

func (c *capture) share(m v1alpha1.Member) *share { return c.shares[SourceIndex(c.spec, m.Source)] }

func (c *capture) addMembers() error {
	for i, m := range c.spec.Members {
		s := c.share(m)
		u, err := s.member(m.Key)
		if err != nil {
			return refusal.At("spec.members", i, err)
		}
		for _, p := range u.items {
			if s.members.Has(p.identity()) {
				continue
			}
			s.members.Insert(p.identity())
			entry := Encode(m.Source, p.Item)
			c.members, c.account.tokens = append(c.members, entry), c.account.tokens+c.account.price(p.Item)
			if err := c.account.addBytes(entry); err != nil {
				return err
			}
		}
	}
	return c.account.checkMembers()
}

// member returns a member's item. Where a select could give the rest of its tool group, to be put
// elsewhere or dropped, the member brings that along.
func (s *share) member(key string) (unit, error) {
	item, err := s.scope.Read(key)
	alone := unit{items: []placed{{Item: item}}}
	if err != nil || s.scope.spec.Select == nil {
		return alone, err
	}
	u, err := s.scope.unitOf(item)
	if u.partial || slices.ContainsFunc(u.items, func(p placed) bool { return named(s.excluded, p.Item) }) {
		return alone, err
	}
	return u, err
}

func (c *capture) startSelections() error {
	allowance := newAllowance(c.options.Done)
	for i, s := range c.shares {
		if err := s.start(allowance, c.options.HitsOnly); err != nil {
			return refusal.At("spec.sources", i, err)
		}
	}
	return nil
}

func (s *share) start(allowance *expression.Budget, hitsOnly bool) error {
	rule := s.scope.spec.Select
	if rule == nil {
		return nil
	}
	where, err := newFilter(rule.Where, allowance)
	if err != nil {
		return err
	}
	chosen := &selection{scope: s.scope, rule: *rule, filter: where, excluded: s.excluded, members: s.members}
	s.offer = chosen
	if err = chosen.start(); err == nil && rule.Search != nil {
		s.offer, err = chosen.search(hitsOnly)
	}
	return err
}

// fill gives each turn to the source that has had the fewest tokens, so that none starves another.
func (c *capture) fill() error {
	for {
		turn := -1
		for i, s := range c.shares {
			if s.offer != nil && (turn < 0 || s.tokens < c.shares[turn].tokens) {
				turn = i
			}
		}
		if turn < 0 {
			return nil
		}
		taken, err := c.take(c.shares[turn])
		if err != nil {
			return refusal.At("spec.sources", turn, err)
		}
		for _, entry := range taken {
			if err := c.account.addBytes(entry.Entry); err != nil {
				return err
			}
		}
	}
}

// take keeps a source's next unit. If that does not fit, the source ends there, so a conversation has no gap.
func (c *capture) take(s *share) ([]shown, error) {
	u, err := s.offer.next()
	if err != nil || len(u.items) == 0 {
		s.offer = nil
		return nil, err
	}
	var price int64
	for _, p := range u.items {
		price += c.account.price(p.Item)
	}
	if !c.account.spend(price) {
		rest, err := s.offer.rest()
		s.offer, c.dropped = nil, c.dropped+int64(len(u.items))+rest
		return nil, err
	}
	s.tokens += price
	for _, p := range u.items {
		entry := Encode(s.scope.spec.Name, p.Item)
		if p.score != nil {
			entry.Score = strconv.FormatFloat(*p.score, 'g', 6, 64)
		}
		s.kept = append(s.kept, shown{Entry: entry, position: p.position})
	}
	return s.kept[len(s.kept)-len(u.items):], nil
}
