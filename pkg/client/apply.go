package client

import (
	"cmp"
	"context"
	"reflect"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// Action is what a [Change] does.
type Action = v1alpha1.Action

// The actions of changes.
const (
	Create = v1alpha1.ActionCreate
	Update = v1alpha1.ActionUpdate
	Delete = v1alpha1.ActionDelete
)

// A Change creates, updates or deletes one item.
type Change[M any] struct {
	Action Action `json:"action"`
	// ID names the item to update or delete.
	ID string `json:"id,omitempty"`
	// Key names that item in place of ID, or gives a new item its key.
	Key string `json:"key,omitempty"`
	// Value replaces the item's whole value, metadata included. A delete has none.
	Value Value[M] `json:"value,omitzero"`
	// Reason is shown in the commit's Record until the item is deleted.
	Reason string `json:"reason,omitempty"`
}

// Applied is the result of [Memories.Apply].
type Applied[M any] struct {
	Before Basis `json:"before"`
	After  Basis `json:"after"`
	// Changes lists the changes that had an effect, each with its item's ID and Key.
	Changes []AppliedChange[M] `json:"changes,omitempty"`
}

// An AppliedChange is a change that had an effect.
type AppliedChange[M any] struct {
	// CommandIndex is the change's index in its batch.
	CommandIndex int `json:"commandIndex"`
	Change[M]
}

// Apply commits changes, all or none. An update to an equal value is no change,
// and a batch without a change stores nothing.
//
// After [ErrUncertain], calling Apply again may store the batch twice. [Memories.ApplyFixed] never does.
func (m *Memories[M]) Apply(ctx context.Context, changes []Change[M], options ...WriteOption) (Applied[M], error) {
	encoded, err := encodeChanges(changes)
	if err != nil {
		return Applied[M]{}, err
	}
	// The result's values are made first, so that nothing can fail after the commit.
	values, err := copyValues[M](encoded)
	if err != nil {
		return Applied[M]{}, err
	}
	out, err := m.write(ctx, v1alpha1.Request{Changes: encoded}, options)
	if err != nil {
		return Applied[M]{}, err
	}
	applied := Applied[M]{Before: out.before, After: out.after}
	if out.commit != nil {
		for _, c := range out.commit.Changes {
			change := AppliedChange[M]{CommandIndex: int(c.CommandIndex), Change: changeOf(c, values[c.CommandIndex])}
			applied.Changes = append(applied.Changes, change)
		}
	}
	return applied, nil
}

func changeOf[M any](c v1alpha1.CommittedChange, v Value[M]) Change[M] {
	return Change[M]{Action: c.Action, ID: c.MemoryID, Key: c.Key, Value: v, Reason: c.Reason}
}

// ApplyFixed is [Memories.Apply] at most once for op. The same changes and options, sent again from any process,
// return the first receipt and store nothing. Different ones are [ErrOperationConflict].
func (m *Memories[M]) ApplyFixed(
	ctx context.Context, op Operation, changes []Change[M], options ...WriteOption,
) (Receipt, error) {
	encoded, err := encodeChanges(changes)
	if err != nil {
		return Receipt{}, err
	}
	return m.writeFixed(ctx, v1alpha1.Request{Operation: &op, Changes: encoded}, options)
}

// Confirm returns the receipt that [Memories.ApplyFixed] got for the same arguments, and never writes.
// It is like Receipt, but a different request under op is [ErrOperationConflict].
func (m *Memories[M]) Confirm(
	ctx context.Context, op Operation, changes []Change[M], options ...WriteOption,
) (receipt Receipt, found bool, err error) {
	encoded, err := encodeChanges(changes)
	if err != nil {
		return Receipt{}, false, err
	}
	return m.confirm(ctx, v1alpha1.Request{Operation: &op, Changes: encoded}, options)
}

func encodeChanges[M any](changes []Change[M]) ([]v1alpha1.Change, error) {
	if err := journal.CheckBatch("changes", len(changes)); err != nil {
		return nil, public(err)
	}
	encoded := make([]v1alpha1.Change, len(changes))
	for i, c := range changes {
		encoded[i] = v1alpha1.Change{Action: c.Action, MemoryID: c.ID, Key: c.Key, Reason: c.Reason}
		// A value that a delete should not have is passed on, so that it is refused.
		if c.Action != Create && c.Action != Update && reflect.ValueOf(c.Value).IsZero() {
			continue
		}
		v, err := checkValue(c.Value)
		if err != nil {
			return nil, public(refusal.At("changes", i, refusal.Under("value", err)))
		}
		encoded[i].Value = new(v.Encode())
	}
	return encoded, nil
}

// copyValues returns the values of changes as a read would, and so refuses metadata that M could not read back.
func copyValues[M any](changes []v1alpha1.Change) ([]Value[M], error) {
	values := make([]Value[M], len(changes))
	for i, c := range changes {
		if c.Value == nil {
			continue
		}
		stored, err := value.Decode(*c.Value)
		if err == nil {
			values[i], err = decodeValue[M](stored)
		}
		if err != nil {
			return nil, public(refusal.At("changes", i, refusal.Invalid("value", "%v", err)))
		}
	}
	return values, nil
}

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
