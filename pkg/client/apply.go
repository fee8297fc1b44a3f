package client

import (
	"context"
	"math"
	"reflect"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Action is what a [Change] does.
type Action = v1alpha1.Action

// The actions of changes.
const (
	Create = v1alpha1.ActionCreate
	Update = v1alpha1.ActionUpdate
	Delete = v1alpha1.ActionDelete
	// Put creates or updates the item with a Key. Results and events show which of the two it did.
	Put = v1alpha1.ActionPut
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
	// IfMatch refuses the write with [ErrBasisConflict] unless the item still has this ETag.
	IfMatch string `json:"ifMatch,omitempty"`
	// TTL deletes the item that long after the change, rounded up to seconds. 0 removes its expiry, and nil keeps it.
	TTL *time.Duration `json:"ttl,omitempty"`
	// At is when the value happened, to the second. Zero stands for the time of the commit.
	At time.Time `json:"at,omitzero"`
	// ExpiresAt is the item's expiry after a change that a result or an event shows. A write ignores it.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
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
	applied := Applied[M]{Before: out.before(), After: out.after()}
	for i, c := range out.Changes {
		at := out.Receipt.Changes[i]
		applied.Changes = append(applied.Changes, AppliedChange[M]{int(at.CommandIndex), Change[M]{
			Action: c.Action, ID: at.MemoryID, Key: c.Key, Value: values[at.CommandIndex],
			Reason: changes[at.CommandIndex].Reason, At: c.At, ExpiresAt: c.ExpiresAt,
		}})
	}
	return applied, nil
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
		encoded[i] = v1alpha1.Change{
			Action: c.Action, MemoryID: c.ID, Key: c.Key, Reason: c.Reason,
			IfMatch: c.IfMatch, At: value.Timestamp(c.At),
		}
		if c.TTL != nil {
			const longest = math.MaxInt32 * time.Second
			if *c.TTL < 0 || *c.TTL > longest {
				err := refusal.Invalid("ttlSeconds", "must be from 0 to 68 years")
				return nil, public(refusal.At("changes", i, err))
			}
			encoded[i].TTLSeconds = new(int32((*c.TTL + time.Second - 1) / time.Second))
		}
		// A value that a delete should not have is passed on, so that it is refused.
		if c.Action != Create && c.Action != Update && c.Action != Put && reflect.ValueOf(c.Value).IsZero() {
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
