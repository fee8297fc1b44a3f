// To add a field to a select:
//
//  1. Add it to Select in api/v1alpha1/view.go, and run `make generate`.
//     validateSelect compares a Select with ==, so a list or a map must be behind a pointer, as range is.
//  2. Check it in validateSelect, below. Name it in the message for an empty select, and in Select's comment.
//  3. Evaluate it below; searches and budgets need no change. If it narrows the positions, as range does, that
//     is in startSelect. If it tests each item, extend newFilter and filter.passes, which assume that where is set.
//  4. Describe it under "Select" in docs/view.md.

package view

import (
	"errors"
	"maps"
	"math"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

func validateSelect(kind Kind, rule v1alpha1.Select, allowance *expression.Budget) error {
	switch {
	case rule == v1alpha1.Select{}:
		return refusal.Invalid("select",
			"is empty; give all: true, activeSegment: true, range, where, last or search, or leave it out")
	case rule.ActiveSegment && kind != Transcript:
		return refusal.Invalid("select.activeSegment", "only a Transcript has segments")
	case rule.StartOnUser && (kind != Transcript || rule.Search != nil):
		return refusal.Invalid("select.startOnUser", "is for a window of a Transcript, and not for a search")
	case rule.KeepSystem && kind != Transcript:
		return refusal.Invalid("select.keepSystem", "only a Transcript has system messages")
	case rule.Last != nil && *rule.Last < 0:
		return refusal.Invalid("select.last", "must not be negative")
	case rule.Range != nil && (rule.Range.Start < 0 || rule.Range.Count < 0):
		return refusal.Invalid("select.range", "start and count must not be negative")
	}
	if _, err := newFilter(rule, allowance); err != nil || rule.Search == nil {
		return err
	}
	return validateSearch(*rule.Search)
}

// candidates is what a select chooses. It hands out first what a budget should drop last.
type candidates interface {
	// next returns an empty group at the end.
	next() (group, error)
	// countRest counts the items that next has not returned.
	countRest() (int64, error)
}

// startSelect returns the candidates of a source that has a select. Spent is what the members have taken.
func startSelect(p *part, allowance *expression.Budget, hitsOnly bool, spent totals) (candidates, error) {
	rule := *p.scope.spec.Select
	filter, err := newFilter(rule, allowance)
	if err != nil {
		return nil, err
	}
	size, err := p.scope.size()
	if err != nil {
		return nil, err
	}
	w := &walk{part: p, filter: filter, to: size, step: firstStep, room: math.MaxInt64}
	if r := rule.Range; r != nil {
		w.from = min(r.Start, size)
		w.to = w.from + min(r.Count, size-w.from)
	}
	if rule.ActiveSegment {
		w.firstIndex = p.scope.source.(Conversation).SegmentStart()
	}
	if p.scope.whole() {
		w.from = max(w.from, w.firstIndex) // with keys, a position is not a message's index
	}
	if rule.Last != nil {
		w.room = int64(*rule.Last)
	}
	w.unseen = max(w.to-w.from, 0)
	w.unlimited = w.from == 0 && w.to == size
	if rule.Search != nil {
		return newSearch(*rule.Search, w, hitsOnly, spent)
	}
	if rule.StartOnUser {
		return &userTurns{walk: w}, nil
	}
	return w, nil
}

// A capture's filters share a starting allowance, and each entry that they see adds to it. A plain
// filter therefore works on a source of any size, and a costly one is stopped within a few entries.
const (
	startingCost = expression.Second / 10
	costPerEntry = 10_000
	costPerByte  = 50
	// maxSaved keeps a long run of cheap entries from paying for one that takes minutes.
	maxSaved = expression.Second
)

// filter is the test that a select makes of each item.
type filter struct {
	where     *expression.Predicate
	allowance *expression.Budget
}

// newFilter returns nil if the select tests no item, so that none has to be read for it.
func newFilter(rule v1alpha1.Select, allowance *expression.Budget) (*filter, error) {
	if rule.Where == "" {
		return nil, nil
	}
	where, err := expression.Compile(rule.Where, allowance, "key", "at", "role", "index")
	if errors.Is(err, expression.ErrTooExpensive) {
		err = refusal.Invalid("", "the expression is too expensive to compile; shorten it, or use smaller patterns")
	}
	return &filter{where: where, allowance: allowance}, refusal.Under("select.where", err)
}

func (f *filter) passes(item Item) (bool, error) {
	self, size, err := selfOf(item)
	if err != nil {
		return false, err
	}
	f.allowance.Grant(expression.Cost(costPerEntry+costPerByte*size), maxSaved)
	holds, err := f.where.Holds(self, f.allowance)
	switch {
	case errors.Is(err, expression.ErrTooExpensive):
		return false, refusal.Invalid("select.where", "the expression is too expensive to evaluate; simplify it")
	case errors.Is(err, expression.ErrAbandoned):
		return false, err
	}
	return holds, nil // any other error comes from the entry's data, and means that it is not selected
}

// selfOf is an item as where sees it, and the size of that.
func selfOf(item Item) (self map[string]any, size int, err error) {
	v, fields := item.Value, map[string]any{"key": item.Key}
	if m := item.Message; m != nil {
		derived := transcript.Derive(m.Message)
		v.Content, fields["role"], fields["index"] = derived.Text(), string(derived.Role), m.Index
		if m.Metadata != "" {
			v.Metadata = []byte(m.Metadata)
		}
	}
	if !item.At.IsZero() {
		fields["at"] = item.At
	}
	if self, err = expression.Self(v); err != nil {
		return nil, 0, err
	}
	maps.Copy(self, fields)
	return self, len(v.Content) + len(v.Metadata), nil
}
