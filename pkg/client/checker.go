package client

import (
	"cmp"
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// A Checker checks changes against the content contracts and the declared items that a collection had when the
// Checker was made. It makes no requests, so it suits work that must find every fault before its first write.
// It is safe for concurrent use.
type Checker[M any] struct {
	entity    *entity
	contracts []*contract.Contract
	// declared holds the keys of the declared items, by their ids.
	declared map[string]string
}

// Checker reads the collection's contracts, a pending one included, which needs get on ContentContracts.
// A missing one is [ErrTargetNotFound], and one with other checks than the collection pinned [ErrContractViolation].
func (m *Memories[M]) Checker(ctx context.Context) (*Checker[M], error) {
	checker := &Checker[M]{entity: m.entity, declared: map[string]string{}}
	err := m.read(ctx, func(s *storage.Snapshot) error {
		for key := range s.State.DeclaredItems {
			checker.declared[memories.KeyID(m.id, key)] = key
		}
		var pins []*v1alpha1.PinnedContract
		for _, pin := range memories.Pins(s.State) {
			pins = append(pins, &pin)
		}
		loaded, err := m.client.store.Contracts(ctx, m.ref.Namespace, pins...)
		if err != nil {
			return err
		}
		checker.contracts, err = loaded.AllPinned(s.State)
		return err
	})
	if err != nil {
		return nil, err
	}
	return checker, nil
}

// Check refuses a change to a declared item with [ErrDeclared], a malformed value with [ErrInvalid], and one that
// breaks a contract with [ErrContractViolation]. It does not look at whether the item exists.
//
// A write may spend only so much on contracts. Cost is the part of that which this change takes, from 0 to 1.
// It varies a little between runs, so keep the sum for one write well below 1.
func (c *Checker[M]) Check(ctx context.Context, change Change[M]) (cost float64, err error) {
	if err := c.entity.client.checkOpen(); err != nil {
		return 0, err
	}
	if key, declared := c.declared[cmp.Or(change.ID, memories.KeyID(c.entity.id, change.Key))]; declared {
		return 0, refuse(v1alpha1.ReasonDeclared, "",
			"the manifest of Memories %q declares item %q; change it in spec.items", c.entity.ref.Name, key)
	}
	if change.Action == Delete {
		return 0, nil
	}
	v, err := checkValue(change.Value)
	if err != nil {
		return 0, public(err)
	}
	budget := expression.NewBudget(contract.WriteBudget, ctx.Done())
	for _, pinned := range c.contracts {
		if err := pinned.Check(v, budget); err != nil {
			return 0, public(err)
		}
	}
	return 1 - float64(budget.Left())/float64(contract.WriteBudget), nil
}
