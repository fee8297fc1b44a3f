package contract

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// breach is how a value breaks a contract.
type breach struct {
	// check names the keyword or rule. It quotes only the contract, and never the value.
	check string
	// field and detail may quote the value, and so are only for whoever wrote it.
	field, detail string
}

// Check refuses a value that breaks the contract, or that budget cannot pay for. The refusal names
// the field and the rule, and may quote the value. If budget is abandoned, the error is no refusal.
func (c *Contract) Check(v value.Value, budget *expression.Budget) error {
	found, err := c.firstBreach(v, budget)
	switch {
	case errors.Is(err, expression.ErrTooExpensive):
		return refusal.New(v1alpha1.ReasonContractViolation, "", "too expensive to check against contract %s (%s); "+
			"write fewer or smaller values at once, or simplify the contract", c.Name(), found.check)
	case err != nil || found == nil:
		return err
	case found.detail == "":
		return c.violation(found.field, found.check)
	}
	return c.violation(found.field, fmt.Sprintf("%.300s (%s)", found.detail, found.check))
}

// CheckStored is Check for one value that a collection holds already. Its refusal holds nothing of
// the value, not even a key of its metadata, and so may go into a condition or an Event.
//
// It passes a value that is too expensive to check. The cost of a check depends a little on the order
// in which maps are walked, and a value that a write has accepted must never keep its collection from being restored.
func (c *Contract) CheckStored(v value.Value) error {
	found, err := c.firstBreach(v, expression.NewBudget(WriteBudget, nil))
	switch {
	case errors.Is(err, expression.ErrTooExpensive):
		return nil
	case err != nil || found == nil:
		return err
	}
	return c.violation("", found.check)
}

// firstBreach returns nil if v passes. If the budget stops a check, the error comes with a breach that names it.
func (c *Contract) firstBreach(v value.Value, budget *expression.Budget) (*breach, error) {
	if c.schema != nil {
		failure, err := c.schema.Validate(value.Marshal(v), budget)
		if err != nil {
			return &breach{check: "schema"}, err
		}
		if failure != nil {
			return &breach{check: "schema: " + failure.Keyword, field: failure.Field, detail: failure.Detail}, nil
		}
	}
	if len(c.rules) == 0 {
		return nil, nil
	}
	self, err := expression.Self(v)
	if err != nil {
		return nil, err
	}
	for i, r := range c.rules {
		holds, err := r.predicate.Holds(self, budget)
		if holds {
			continue
		}
		name := fmt.Sprintf("rules[%d]: %s", i, r.Rule)
		switch {
		case errors.Is(err, expression.ErrTooExpensive), errors.Is(err, expression.ErrAbandoned):
			return &breach{check: name}, err
		case err != nil:
			return &breach{check: name + " could not be evaluated", detail: err.Error()}, nil
		}
		return &breach{check: fmt.Sprintf("%s (%s)", cmp.Or(r.Message, "a rule is false"), name)}, nil
	}
	return nil, nil
}

func (c *Contract) violation(field, how string) error {
	return refusal.New(v1alpha1.ReasonContractViolation, field, "breaks contract %s: %s", c.Name(), how)
}
