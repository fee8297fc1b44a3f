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

// Appended is the result of [Transcript.Append].
type Appended struct {
	Before Basis `json:"before"`
	After  Basis `json:"after"`
	// Range names the new messages.
	Range RangeRef `json:"range"`
}

// Append adds messages at the end, all or none.
//
// After [ErrUncertain], calling Append again may store them twice. [Transcript.AppendFixed] never does.
func (t *Transcript) Append(ctx context.Context, messages []Message, options ...WriteOption) (Appended, error) {
	out, err := t.write(ctx, v1alpha1.Request{Messages: messages}, options)
	if err != nil {
		return Appended{}, err
	}
	added := RangeRef{ID: t.id, Start: *out.Receipt.Start, Count: int64(len(messages))}
	return Appended{Before: out.before(), After: out.after(), Range: added}, nil
}

// AppendFixed is [Transcript.Append] at most once for op. The same messages and options, sent again from any process,
// return the first receipt and store nothing. Different ones are [ErrOperationConflict].
// The receipt's Start and Count are always set.
func (t *Transcript) AppendFixed(
	ctx context.Context, op Operation, messages []Message, options ...WriteOption,
) (Receipt, error) {
	return t.writeFixed(ctx, v1alpha1.Request{Operation: &op, Messages: messages}, options)
}

// Confirm returns the receipt that [Transcript.AppendFixed] got for the same arguments, and never writes.
// It is like Receipt, but a different request under op is [ErrOperationConflict].
func (t *Transcript) Confirm(
	ctx context.Context, op Operation, messages []Message, options ...WriteOption,
) (receipt Receipt, found bool, err error) {
	return t.confirm(ctx, v1alpha1.Request{Operation: &op, Messages: messages}, options)
}

// StartSegment makes the messages from index at on the active segment, and returns the basis after that.
// The index must be one of the active segment, but not its first. Nothing is copied or removed.
func (t *Transcript) StartSegment(ctx context.Context, at int64, options ...WriteOption) (Basis, error) {
	out, err := t.write(ctx, v1alpha1.Request{StartSegment: &v1alpha1.StartSegment{At: at}}, options)
	return out.after(), err
}

// StartSegmentFixed is [Transcript.StartSegment] at most once for op.
func (t *Transcript) StartSegmentFixed(
	ctx context.Context, op Operation, at int64, options ...WriteOption,
) (Receipt, error) {
	return t.writeFixed(ctx, v1alpha1.Request{Operation: &op, StartSegment: &v1alpha1.StartSegment{At: at}}, options)
}
