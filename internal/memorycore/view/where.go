package view

import (
	"errors"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// A capture's filters share a starting allowance, and each entry that they see adds to it. A plain
// filter therefore works on a source of any size, and a costly one is stopped within a few entries.
const (
	startingCost = 2 * expression.MaxCost
	costPerEntry = 500
)

// newAllowance returns what the filters of one capture share.
func newAllowance(<-chan struct{}) *expression.Budget { return new(expression.Budget(startingCost)) }

// filter is a compiled where. A nil filter passes everything.
type filter struct {
	predicate *expression.Predicate
	budget    *expression.Budget
}

func compileWhere(where string) (*expression.Predicate, error) {
	return expression.Compile(where, "key", "role", "index")
}

func newFilter(where string, budget *expression.Budget) (*filter, error) {
	if where == "" {
		return nil, nil
	}
	predicate, err := compileWhere(where)
	return &filter{predicate: predicate, budget: budget}, refusal.Under("select.where", err)
}

func (f *filter) passes(item Item) (bool, error) {
	if f == nil {
		return true, nil
	}
	v := item.Value
	var derived transcript.Content
	if item.Message != nil {
		derived = transcript.Derive(item.Message.Message)
		v.Content = derived.Text()
	}
	self, err := expression.Self(v)
	if err != nil {
		return false, err
	}
	self["key"] = item.Key
	if item.Message != nil {
		self["role"], self["index"] = string(derived.Role), item.Message.Index
	}
	*f.budget += expression.Budget(costPerEntry + len(v.Content) + len(v.Metadata))
	holds, err := f.predicate.Holds(self, f.budget)
	if errors.Is(err, expression.ErrTooExpensive) {
		return false, refusal.Invalid("select.where", "%v", err)
	}
	return holds, nil // any other error comes from the entry's data, and means that it is not selected
}

// passesAny reports whether any item of a unit passes.
func (f *filter) passesAny(u unit) (bool, error) {
	for _, p := range u.items {
		if passes, err := f.passes(p.Item); passes || err != nil {
			return passes, err
		}
	}
	return false, nil
}
