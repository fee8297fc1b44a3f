package client

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// A Range reads a fixed run of messages. It does not grow with later appends, and can only be narrowed.
// Indexes are always those of the whole transcript. It is safe for concurrent use, and stays
// valid across folds and while its handle needs a Reload.
type Range struct {
	entity *entity
	ref    RangeRef
	basis  Basis
	// snapshot is replaced when its Pages are swept. Messages never change, so any later one will do.
	snapshot *atomic.Pointer[storage.Snapshot]
}

// rangeFrom returns the messages of s from index start to the last.
func (t *Transcript) rangeFrom(s *storage.Snapshot, start int64) *Range {
	ref := RangeRef{ID: t.id, Start: start, Count: s.State.Count - start}
	r := &Range{entity: t.entity, ref: ref, basis: basisOf(s.Head), snapshot: new(atomic.Pointer[storage.Snapshot])}
	r.snapshot.Store(s)
	return r
}

// Ref names the messages.
func (r *Range) Ref() RangeRef { return r.ref }

// Basis is the version of the transcript at which the Range was made.
func (r *Range) Basis() Basis { return r.basis }

// Narrow returns the count messages from index start. If any is outside r, the error is [ErrTargetNotFound].
func (r *Range) Narrow(start, count int64) (*Range, error) {
	switch err := r.entity.client.checkOpen(); {
	case err != nil:
		return nil, err
	case start < 0 || count < 0:
		return nil, invalid("", "an index or a count must not be negative")
	case start < r.ref.Start || count > r.ref.End()-start:
		return nil, refuse(v1alpha1.ReasonTargetNotFound, "",
			"cannot read %d from index %d of Transcript %q: the %d messages here start at index %d",
			count, start, r.entity.ref.Name, r.ref.Count, r.ref.Start)
	}
	return r.part(start, count), nil
}

// Tail returns the last count messages, or all if there are fewer.
func (r *Range) Tail(count int64) *Range {
	count = min(max(count, 0), r.ref.Count)
	return r.part(r.ref.End()-count, count)
}

func (r *Range) part(start, count int64) *Range {
	part := *r
	part.ref.Start, part.ref.Count = start, count
	return &part
}

// Get returns the message at index. If that is outside r, the error is [ErrTargetNotFound].
func (r *Range) Get(ctx context.Context, index int64) (StoredMessage, error) {
	one, err := r.Narrow(index, 1)
	if err != nil {
		return StoredMessage{}, err
	}
	messages, err := one.Collect(ctx)
	if err != nil {
		return StoredMessage{}, err
	}
	return messages[0], nil
}

// Last returns the last message of a role. If r has none, the error is [ErrTargetNotFound].
func (r *Range) Last(ctx context.Context, role Role) (StoredMessage, error) {
	const longestStep = 256
	// Pages are read forwards, so this goes back in growing steps.
	for rest, step := r, int64(2); ; step = min(2*step, longestStep) {
		tail := rest.Tail(step)
		messages, err := tail.Collect(ctx)
		if err != nil {
			return StoredMessage{}, err
		}
		for _, m := range slices.Backward(messages) {
			if m.Role == role {
				return m, nil
			}
		}
		rest = r.part(r.ref.Start, tail.ref.Start-r.ref.Start)
		if rest.ref.Count == 0 {
			return StoredMessage{}, refuse(v1alpha1.ReasonTargetNotFound, "",
				"none of the %d messages from index %d of Transcript %q has the role %q",
				r.ref.Count, r.ref.Start, r.entity.ref.Name, role)
		}
	}
}

// Collect reads all the messages into a slice.
func (r *Range) Collect(ctx context.Context) ([]StoredMessage, error) {
	var messages []StoredMessage
	for m, err := range r.Messages(ctx) {
		if err != nil {
			return nil, err
		}
		messages = append(messages, m)
	}
	return messages, nil
}

// Messages yields the messages in order, and reads Pages as it goes. An error ends the sequence.
func (r *Range) Messages(ctx context.Context) iter.Seq2[StoredMessage, error] {
	return func(yield func(StoredMessage, error) bool) {
		next, err := r.ref.Start, r.entity.client.checkOpen()
		for err == nil && next < r.ref.End() {
			// Reread gives up after a few attempts, so each read that got further starts a new Reread.
			from := next
			err = journal.Reread(func() (err error) {
				next, err = r.scan(ctx, next, yield)
				if !errors.Is(err, journal.ErrSuperseded) {
					return err
				}
				if err := r.catchUp(ctx); err != nil || next > from {
					return err
				}
				return journal.ErrSuperseded
			})
		}
		if err != nil {
			yield(StoredMessage{}, public(err))
		}
	}
}

// scan yields messages from index next, and returns the index to go on from: the end, if the consumer has had enough.
func (r *Range) scan(ctx context.Context, next int64, yield func(StoredMessage, error) bool) (int64, error) {
	for m, err := range r.snapshot.Load().Messages(ctx, next, r.ref.End()) {
		if err == nil {
			err = r.entity.client.checkOpen()
		}
		if err != nil {
			return next, err
		}
		if m.Index != next {
			break
		}
		next++
		if !yield(storedMessage(r.ref.ID, m), nil) {
			return r.ref.End(), nil
		}
	}
	if next < r.ref.End() {
		return next, refusal.New(v1alpha1.ReasonCorrupt, "",
			"message %d of Transcript %q is missing from its archive", next, r.entity.ref.Name)
	}
	return next, nil
}

// catchUp moves the Range to the current head, unless a restore may have given its indexes to other messages.
func (r *Range) catchUp(ctx context.Context) error {
	return r.entity.readStored(ctx, func(s *storage.Snapshot) error {
		if s.Head.GetUID() != r.snapshot.Load().Head.GetUID() && s.State.RestoredAt < r.basis.Sequence {
			return refusal.New(v1alpha1.ReasonBasisConflict, "",
				"Transcript %q has been restored to sequence %d since it was read at %d; read it again",
				r.entity.ref.Name, s.State.RestoredAt, r.basis.Sequence)
		}
		r.snapshot.Store(s)
		return nil
	})
}
