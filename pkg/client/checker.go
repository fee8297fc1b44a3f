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

// Checker returns a function that checks a change against the content contracts and the declared items that the
// collection has now. The function makes no requests, so it suits work that must find every fault before its first
// write. It is safe for concurrent use, and works until ctx ends.
//
// It refuses a change to a declared item with [ErrDeclared], a malformed value with [ErrInvalid], and one that
// breaks a contract with [ErrContractViolation]. It does not look at whether the item exists.
// A write may spend only so much on contracts. Cost is the part of that which the change takes, from 0 to 1.
// It varies a little between runs, so keep the sum for one write well below 1.
//
// Checker reads the contracts, a pending one included, which needs get on ContentContracts.
// A missing one is [ErrTargetNotFound], and one with other checks than the collection pinned [ErrContractViolation].
func (m *Memories[M]) Checker(ctx context.Context) (func(Change[M]) (cost float64, err error), error) {
	declared := map[string]string{} // The keys of the declared items, by their ids.
	contracts, err := read(ctx, m.entity, func(s *storage.Snapshot) ([]*contract.Contract, error) {
		for key := range s.State.DeclaredItems {
			declared[memories.KeyID(m.id, key)] = key
		}
		var pins []*v1alpha1.PinnedContract
		for _, pin := range memories.Pins(s.State) {
			pins = append(pins, &pin)
		}
		loaded, err := m.client.store.Contracts(ctx, m.ref.Namespace, pins...)
		if err != nil {
			return nil, err
		}
		return loaded.AllPinned(s.State)
	})
	if err != nil {
		return nil, err
	}
	return func(change Change[M]) (float64, error) {
		if err := m.client.checkOpen(); err != nil {
			return 0, err
		}
		if key, found := declared[cmp.Or(change.ID, memories.KeyID(m.id, change.Key))]; found {
			return 0, refuse(v1alpha1.ReasonDeclared, "",
				"the manifest of Memories %q declares item %q; change it in spec.items", m.ref.Name, key)
		}
		if change.Action == Delete {
			return 0, nil
		}
		v, err := checkValue(change.Value)
		if err != nil {
			return 0, public(err)
		}
		budget := expression.NewBudget(contract.WriteBudget, ctx.Done())
		for _, pinned := range contracts {
			if err := pinned.Check(v, budget); err != nil {
				return 0, public(err)
			}
		}
		return 1 - float64(budget.Left())/float64(contract.WriteBudget), nil
	}, nil
}
