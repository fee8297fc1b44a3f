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
	startingCost = expression.Second / 10
	costPerEntry = 10_000
	costPerByte  = 50
	// maxSaved keeps a long run of cheap entries from paying for one that takes minutes.
	maxSaved = expression.Second
)

// newAllowance returns what the filters of one capture share.
func newAllowance(done <-chan struct{}) *expression.Budget {
	return expression.NewBudget(startingCost, done)
}

// filter is a compiled where. A nil filter passes everything.
type filter struct {
	predicate *expression.Predicate
	budget    *expression.Budget
}

func compileWhere(where string, budget *expression.Budget) (*expression.Predicate, error) {
	predicate, err := expression.Compile(where, budget, "key", "role", "index")
	if errors.Is(err, expression.ErrTooExpensive) {
		return nil, refusal.Invalid("", "the expression is too expensive to compile; shorten it, or use smaller patterns")
	}
	return predicate, err
}

func newFilter(where string, budget *expression.Budget) (*filter, error) {
	if where == "" {
		return nil, nil
	}
	predicate, err := compileWhere(where, budget)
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
	f.budget.Grant(expression.Cost(costPerEntry+costPerByte*(len(v.Content)+len(v.Metadata))), maxSaved)
	holds, err := f.predicate.Holds(self, f.budget)
	if errors.Is(err, expression.ErrTooExpensive) {
		return false, refusal.Invalid("select.where", "the expression is too expensive to evaluate; simplify it")
	}
	if errors.Is(err, expression.ErrAbandoned) {
		return false, err
	}
	return holds, nil // any other error comes from the entry's data, and means that it is not selected
}
