package client

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// A Range reads a fixed run of indexes. It does not grow with later appends, and can only be narrowed.
// It skips retracted messages, and within seconds it follows later redactions and retractions too.
// Indexes are always those of the whole transcript. It is safe for concurrent use, and stays
// valid across folds and while its handle needs a Reload.
type Range struct {
	entity *entity
	ref    RangeRef
	basis  Basis
	// snapshot is replaced when it is old or its Pages are swept. No index is used again, so any later one will do.
	snapshot *atomic.Pointer[datedSnapshot]
}

type datedSnapshot struct {
	*storage.Snapshot
	read time.Time
}

// rangeFreshness bounds how long a Range that is kept can start a read of text that has since been erased.
const rangeFreshness = 5 * time.Second

// rangeFrom returns the messages of s from index start to the last.
func (t *Transcript) rangeFrom(s *storage.Snapshot, start int64) *Range {
	ref := RangeRef{ID: t.id, Start: start, Count: s.State.Count - start}
	r := &Range{entity: t.entity, ref: ref, basis: basisOf(s.Head), snapshot: new(atomic.Pointer[datedSnapshot])}
	r.snapshot.Store(&datedSnapshot{s, time.Now()})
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

// Tail returns the last count indexes, or all if there are fewer. [Range.Latest] does not count retracted ones.
func (r *Range) Tail(count int64) *Range {
	count = min(max(count, 0), r.ref.Count)
	return r.part(r.ref.End()-count, count)
}

func (r *Range) part(start, count int64) *Range {
	part := *r
	part.ref.Start, part.ref.Count = start, count
	return &part
}

// Get returns the message at index. If that is outside r or retracted, the error is [ErrTargetNotFound].
func (r *Range) Get(ctx context.Context, index int64) (StoredMessage, error) {
	one, err := r.Narrow(index, 1)
	if err != nil {
		return StoredMessage{}, err
	}
	messages, err := one.Collect(ctx)
	if err != nil {
		return StoredMessage{}, err
	}
	if len(messages) == 0 {
		return StoredMessage{}, public(transcript.ErrNoMessage("", r.entity.ref.Name, index))
	}
	return messages[0], nil
}

// Last returns the last message of a role. If r has none, the error is [ErrTargetNotFound].
func (r *Range) Last(ctx context.Context, role Role) (StoredMessage, error) {
	for m, err := range r.read(ctx, true) {
		if err != nil || m.Role == role {
			return m, err
		}
	}
	return StoredMessage{}, refuse(v1alpha1.ReasonTargetNotFound, "",
		"none of the %d messages from index %d of Transcript %q has the role %q",
		r.ref.Count, r.ref.Start, r.entity.ref.Name, role)
}

// Latest returns the end of r that holds its last count messages, or all if there are fewer.
// It reads them only if the transcript has retracted any.
func (r *Range) Latest(ctx context.Context, count int64) (*Range, error) {
	if count <= 0 || count >= r.ref.Count || !r.snapshot.Load().HasGaps() {
		return r.Tail(count), nil
	}
	for m, err := range r.read(ctx, true) {
		if err != nil {
			return nil, err
		}
		if count--; count == 0 {
			return r.Tail(r.ref.End() - m.Ref.Index), nil
		}
	}
	return r, nil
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
	return r.read(ctx, false)
}

func (r *Range) read(ctx context.Context, backward bool) iter.Seq2[StoredMessage, error] {
	return func(yield func(StoredMessage, error) bool) {
		rest, err := r.ref, r.entity.client.checkOpen()
		if err == nil && time.Since(r.snapshot.Load().read) > rangeFreshness {
			err = r.catchUp(ctx)
		}
		for err == nil && rest.Count > 0 {
			// Reread gives up after a few attempts, so each read that got further starts a new Reread.
			before := rest.Count
			err = journal.Reread(func() error {
				if err := r.scan(ctx, &rest, backward, yield); !errors.Is(err, journal.ErrSuperseded) {
					return err
				}
				if err := r.catchUp(ctx); err != nil || rest.Count < before {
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

// scan yields the messages of rest, and takes each out of it. Without an error, it leaves rest empty.
func (r *Range) scan(ctx context.Context, rest *RangeRef, backward bool, yield func(StoredMessage, error) bool) error {
	snapshot := r.snapshot.Load()
	messages := snapshot.Messages
	if backward {
		messages = snapshot.MessagesBackward
	}
	for m, err := range messages(ctx, rest.Start, rest.End()) {
		if err == nil {
			err = r.entity.client.checkOpen()
		}
		if err != nil {
			return err
		}
		left := RangeRef{Start: m.Index + 1, Count: rest.End() - m.Index - 1}
		if backward {
			left = RangeRef{Start: rest.Start, Count: m.Index - rest.Start}
		}
		if left.Count != rest.Count-1 && !snapshot.HasGaps() {
			break
		}
		if *rest = left; !yield(storedMessage(r.ref.ID, m), nil) {
			rest.Count = 0
			return nil
		}
	}
	if rest.Count > 0 && !snapshot.HasGaps() {
		return refusal.New(v1alpha1.ReasonCorrupt, "",
			"the archive of Transcript %q lacks a message from index %d on", r.entity.ref.Name, rest.Start)
	}
	rest.Count = 0
	return nil
}

// catchUp moves the Range to the current head, unless a restore may have given its indexes to other messages.
func (r *Range) catchUp(ctx context.Context) error {
	return r.entity.readStored(ctx, func(s *storage.Snapshot) error {
		if s.Head.GetUID() != r.snapshot.Load().Head.GetUID() && s.State.RestoredAt < r.basis.Sequence {
			return refusal.New(v1alpha1.ReasonBasisConflict, "",
				"Transcript %q has been restored to sequence %d since it was read at %d; read it again",
				r.entity.ref.Name, s.State.RestoredAt, r.basis.Sequence)
		}
		r.snapshot.Store(&datedSnapshot{s, time.Now()})
		return nil
	})
}
