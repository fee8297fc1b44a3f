package view

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Options are what differs between the callers of Capture.
type Options struct {
	// MaxBytes bounds the encoded entries. If it is 0, neither they nor the reading for them are bounded.
	MaxBytes int
	// Expected, if set, must be the current basis.
	Expected *v1alpha1.ViewBasis
	// HitsOnly is for a list of search results, which unlike a model's context has no use for tool groups.
	HitsOnly bool
	// Done, if set, is closed when nobody waits for the capture any longer.
	Done <-chan struct{}
}

// Assemble returns the entries of a valid View. The sources are in the order of spec.sources.
func Assemble(v *v1alpha1.View, sources []Source, options Options) (v1alpha1.Capture, error) {
	basis := Basis(v, sources)
	if options.Expected != nil {
		if err := CheckBasis(*options.Expected, basis); err != nil {
			return v1alpha1.Capture{}, err
		}
	}
	c := capture{spec: v.Spec, options: options, account: account{budget: v.Spec.Budget, maxBytes: options.MaxBytes}}
	shared := &reading{bounded: options.MaxBytes > 0}
	for i, source := range v.Spec.Sources {
		scope := newScope(source, sources[i], shared)
		c.shares = append(c.shares, &share{scope: scope, members: sets.New[string](), excluded: sets.New[string]()})
	}
	for _, m := range v.Spec.Exclude {
		s := c.share(m)
		s.excluded.Insert(m.Key, s.scope.source.IDOf(m.Key))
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
	return v1alpha1.Capture{
		Basis: &basis, Entries: entries, Count: int64(len(entries)), Tokens: c.account.tokens, Dropped: c.dropped,
	}, nil
}

type capture struct {
	spec    v1alpha1.ViewSpec
	options Options
	shares  []*share
	members []v1alpha1.Entry
	account account
	dropped int64
}

func (c *capture) share(m v1alpha1.Member) *share { return c.shares[SourceIndex(c.spec, m.Source)] }

func (c *capture) addMembers() error {
	seen := sets.New[v1alpha1.Member]()
	for i, m := range c.spec.Members {
		if seen.Has(m) {
			continue
		}
		seen.Insert(m)
		if err := c.addMember(c.share(m), m.Key); err != nil {
			return refusal.At("spec.members", i, err)
		}
		if c.account.overflows() {
			return c.account.checkSize()
		}
	}
	return c.account.checkMembers()
}

func (c *capture) addMember(s *share, key string) error {
	ids, err := s.member(key)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if s.members.Has(id) || c.account.overflows() {
			continue
		}
		s.members.Insert(id)
		item, err := s.scope.get(id)
		if err != nil {
			return err
		}
		entry := Encode(s.scope.spec.Name, item)
		c.members = append(c.members, entry)
		if err := c.account.addMember(item, entry); err != nil {
			return err
		}
	}
	return nil
}

func (c *capture) startSelections() error {
	allowance := newAllowance(c.options.Done)
	for i, s := range c.shares {
		rule := s.scope.spec.Select
		if rule == nil {
			continue
		}
		where, err := newFilter(rule.Where, allowance)
		if err == nil {
			err = s.start(where, c.options.HitsOnly, c.account)
		}
		if err != nil {
			return refusal.At("spec.sources", i, err)
		}
	}
	return nil
}

// fill gives each turn to the source that has had the fewest tokens, so that none starves another.
func (c *capture) fill() error {
	for !c.account.overflows() {
		turn := -1
		for i, s := range c.shares {
			if s.offer != nil && (turn < 0 || s.tokens < c.shares[turn].tokens) {
				turn = i
			}
		}
		if turn < 0 {
			break
		}
		if err := c.take(c.shares[turn]); err != nil {
			return refusal.At("spec.sources", turn, err)
		}
	}
	return nil
}

// take keeps a source's next group. If that does not fit, the source ends there, so a conversation has no gap.
func (c *capture) take(s *share) error {
	g, err := s.offer.next()
	if err != nil || g.empty() {
		s.offer = nil
		return err
	}
	with, kept := c.account, s.kept
	for _, id := range g.ids {
		// Past the size limit, the rest of a group matters only if the budget may still drop all of it.
		if with.overflows() && with.budget == nil {
			break
		}
		item, err := s.scope.get(id)
		if err != nil {
			return err
		}
		if !with.spend(item) {
			rest, err := s.offer.rest()
			s.offer, c.dropped = nil, c.dropped+int64(len(g.ids))+rest
			return err
		}
		if with.overflows() {
			continue
		}
		entry := s.show(g, item)
		if err := with.addBytes(entry.Entry); err != nil {
			return err
		}
		kept = append(kept, entry)
	}
	s.tokens += with.tokens - c.account.tokens
	c.account, s.kept = with, kept
	return nil
}
