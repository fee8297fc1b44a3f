package client

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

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
	added := RangeRef{ID: t.id, Start: out.start, Count: int64(len(messages))}
	return Appended{Before: out.before, After: out.after, Range: added}, nil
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
	return out.after, err
}

// StartSegmentFixed is [Transcript.StartSegment] at most once for op.
func (t *Transcript) StartSegmentFixed(
	ctx context.Context, op Operation, at int64, options ...WriteOption,
) (Receipt, error) {
	return t.writeFixed(ctx, v1alpha1.Request{Operation: &op, StartSegment: &v1alpha1.StartSegment{At: at}}, options)
}
