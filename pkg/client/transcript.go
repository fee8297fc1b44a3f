package client

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// Transcript is a handle on one conversation. It holds no content, and is safe for concurrent use.
type Transcript struct {
	*entity
}

// OpenTranscript returns a handle on a Transcript, for one GET. If there is none, the error is [ErrNotFound].
func OpenTranscript(ctx context.Context, c *Client, ref Ref) (*Transcript, error) {
	e, err := c.open(ctx, v1alpha1.KindTranscript, ref)
	if err != nil {
		return nil, err
	}
	return &Transcript{e}, nil
}

// EnsureTranscript is [OpenTranscript] that first creates the Transcript with spec, if there is none and ref has no id.
// It leaves the spec of an existing one alone, and is safe to repeat after any error.
func EnsureTranscript(ctx context.Context, c *Client, ref Ref, spec v1alpha1.TranscriptSpec) (*Transcript, error) {
	for i, m := range spec.Messages {
		if _, err := transcript.DecodeDeclared(m); err != nil {
			return nil, public(refusal.At("spec.messages", i, err))
		}
	}
	e, err := c.ensure(ctx, ref, &v1alpha1.Transcript{Spec: spec})
	if err != nil {
		return nil, err
	}
	return &Transcript{e}, nil
}

// Snapshot returns a reader of all the messages that there are now. It reads none of them yet.
func (t *Transcript) Snapshot(ctx context.Context) (*Range, error) {
	return read(ctx, t.entity, func(s *storage.Snapshot) (*Range, error) { return t.rangeFrom(s, 0), nil })
}

// ActiveSegment is [Transcript.Snapshot] for the messages of the last segment.
func (t *Transcript) ActiveSegment(ctx context.Context) (*Range, error) {
	return read(ctx, t.entity, func(s *storage.Snapshot) (*Range, error) {
		return t.rangeFrom(s, s.State.SegmentStart), nil
	})
}

// Range returns a reader of the messages that ref names. A reference to another transcript is
// [ErrBasisConflict], and one that reaches past the last message is [ErrTargetNotFound].
func (t *Transcript) Range(ctx context.Context, ref RangeRef) (*Range, error) {
	if ref.ID != t.id {
		return nil, refuse(v1alpha1.ReasonBasisConflict, "ref.id",
			"is %q, but Transcript %q has id %s", ref.ID, t.ref.Name, t.id)
	}
	all, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return all.Narrow(ref.Start, ref.Count)
}

// Get returns the message at index. If there is none, the error is [ErrTargetNotFound].
func (t *Transcript) Get(ctx context.Context, index int64) (StoredMessage, error) {
	all, err := t.Snapshot(ctx)
	if err != nil {
		return StoredMessage{}, err
	}
	return all.Get(ctx, index)
}

// Last returns the latest message of a role. If there is none, the error is [ErrTargetNotFound].
func (t *Transcript) Last(ctx context.Context, role Role) (StoredMessage, error) {
	all, err := t.Snapshot(ctx)
	if err != nil {
		return StoredMessage{}, err
	}
	return all.Last(ctx, role)
}

// Segments lists the segments in order. They cover every message, and the last is the active one.
func (t *Transcript) Segments(ctx context.Context) ([]RangeRef, error) {
	return read(ctx, t.entity, func(s *storage.Snapshot) (segments []RangeRef, err error) {
		var start int64
		for next, err := range s.SegmentStarts(ctx) {
			if err != nil {
				return nil, err
			}
			segments, start = append(segments, RangeRef{ID: t.id, Start: start, Count: next - start}), next
		}
		return append(segments, RangeRef{ID: t.id, Start: start, Count: s.State.Count - start}), nil
	})
}
