package client

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// A Redaction erases the text of one message, which keeps its index, role and tool-call ids.
type Redaction struct {
	Index int64 `json:"index"`
	// Message takes its place, and must have the same role and tool-call ids. By default it says "[redacted]".
	Message *Message `json:"message,omitempty"`
	// IfMatch refuses the write with [ErrBasisConflict] unless the message still has this ETag.
	IfMatch string `json:"ifMatch,omitempty"`
}

func redactRequest(op *Operation, redactions []Redaction) v1alpha1.Request {
	request := v1alpha1.Request{Operation: op}
	for _, r := range redactions {
		redaction := v1alpha1.Redaction{Index: &r.Index, Message: r.Message, IfMatch: r.IfMatch}
		request.Redact = append(request.Redact, redaction)
	}
	return request
}

// Erased is the result of [Transcript.Redact] and [Transcript.Retract].
// If nothing was left to erase, Before and After have the same sequence.
type Erased struct {
	Before Basis `json:"before"`
	After  Basis `json:"after"`
}

// Redact erases the text of messages, all or none, with the guarantee of a delete. It needs the verb redact.
// An index without a message is [ErrTargetNotFound], and a message that the manifest declares [ErrDeclared].
func (t *Transcript) Redact(ctx context.Context, redactions []Redaction, options ...WriteOption) (Erased, error) {
	out, err := t.write(ctx, redactRequest(nil, redactions), options)
	return Erased{Before: out.before(), After: out.after()}, err
}

// RedactFixed is [Transcript.Redact] at most once for op.
func (t *Transcript) RedactFixed(
	ctx context.Context, op Operation, redactions []Redaction, options ...WriteOption,
) (Receipt, error) {
	return t.writeFixed(ctx, redactRequest(&op, redactions), options)
}

// Retract erases the messages from an index on, with the guarantee of a delete. Reads skip their indexes, which are
// never used again. It needs the verb redact. A message that the manifest declares is [ErrDeclared].
//
// It also takes messages that the caller has not seen, unless it has the option [Expect].
func (t *Transcript) Retract(ctx context.Context, from int64, options ...WriteOption) (Erased, error) {
	out, err := t.write(ctx, v1alpha1.Request{Retract: &v1alpha1.Retraction{From: &from}}, options)
	return Erased{Before: out.before(), After: out.after()}, err
}

// RetractFixed is [Transcript.Retract] at most once for op, so that a retry spares what was appended since.
func (t *Transcript) RetractFixed(
	ctx context.Context, op Operation, from int64, options ...WriteOption,
) (Receipt, error) {
	return t.writeFixed(ctx, v1alpha1.Request{Operation: &op, Retract: &v1alpha1.Retraction{From: &from}}, options)
}

// Matching returns, for [Transcript.Redact], the redactions that take just this text out of each message that has it.
// They reach metadata, and text that JSON has escaped. One without a Message takes the whole text, because a part
// would leave an invalid message. The text itself is sent nowhere.
func (r *Range) Matching(ctx context.Context, text string) ([]Redaction, error) {
	matcher, err := transcript.NewMatcher(text)
	if err != nil {
		return nil, public(err)
	}
	var redactions []Redaction
	gathered := tally{host: r.entity.client.host}
	for m, err := range r.Messages(ctx) {
		if err != nil {
			return nil, err
		}
		if replacement, found := matcher.Without(m.Message); found {
			redactions = append(redactions, Redaction{Index: m.Ref.Index, Message: replacement, IfMatch: m.ETag})
			size := len(m.Message.Content) + len(m.Message.JSON) + len(m.Message.Metadata)
			if err := gathered.add(size, "use kubectl mnemo redact"); err != nil {
				return nil, public(err)
			}
		}
	}
	return redactions, nil
}
