package edit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// Append adds messages, all or none.
func Append(ctx context.Context, t *client.Transcript, g Guard, messages ...client.Message) (shape.Appended, error) {
	if g.Operation == "" {
		out, err := t.Append(ctx, messages, g.options(t.Ref())...)
		appended := v1alpha1.Range{Start: out.Range.Start, Count: out.Range.Count}
		return shape.Appended{Written: writtenAt(out.After), Range: appended}, g.explain(err)
	}
	write := func(op client.Operation, options ...client.WriteOption) (client.Receipt, error) {
		return t.AppendFixed(ctx, op, messages, options...)
	}
	written, receipt, err := g.fixed(t.Ref(), write)
	if err != nil {
		return shape.Appended{}, err
	}
	return shape.Appended{Written: written, Range: v1alpha1.Range{Start: *receipt.Start, Count: *receipt.Count}}, nil
}

func (g Guard) erased(out client.Erased, err error) (shape.Erased, error) {
	changed := out.After.Sequence > out.Before.Sequence
	return shape.Erased{Written: writtenAt(out.After), Changed: changed}, g.explain(err)
}

func erasedByReceipt(written shape.Written, receipt client.Receipt, err error) (shape.Erased, error) {
	return shape.Erased{Written: written, Changed: receipt.Sequence > receipt.StartSequence}, err
}

// Retract erases the messages from an index on.
func Retract(ctx context.Context, t *client.Transcript, g Guard, from int64) (shape.Erased, error) {
	if g.Operation == "" {
		return g.erased(t.Retract(ctx, from, g.options(t.Ref())...))
	}
	return erasedByReceipt(g.fixed(t.Ref(), func(op client.Operation, o ...client.WriteOption) (client.Receipt, error) {
		return t.RetractFixed(ctx, op, from, o...)
	}))
}

// Whole returns the redactions that take all text from the messages at some indexes.
func Whole(indexes []int64) []client.Redaction {
	redactions := make([]client.Redaction, len(indexes))
	for i, index := range indexes {
		redactions[i].Index = index
	}
	return redactions
}

// redacted adds up the writes of one redaction.
type redacted struct{ shape.Redacted }

func newRedacted() *redacted { return &redacted{shape.Redacted{Indexes: []int64{}, Whole: []int64{}}} }

// Redact erases the text of messages, all or none.
func Redact(
	ctx context.Context, t *client.Transcript, g Guard, redactions ...client.Redaction,
) (shape.Redacted, error) {
	result := newRedacted()
	err := result.add(ctx, t, g, redactions)
	return result.Redacted, err
}

func (r *redacted) add(ctx context.Context, t *client.Transcript, g Guard, redactions []client.Redaction) (err error) {
	var out shape.Erased
	if g.Operation == "" {
		out, err = g.erased(t.Redact(ctx, redactions, g.options(t.Ref())...))
	} else {
		write := func(op client.Operation, options ...client.WriteOption) (client.Receipt, error) {
			return t.RedactFixed(ctx, op, redactions, options...)
		}
		out, err = erasedByReceipt(g.fixed(t.Ref(), write))
	}
	if err != nil {
		return err
	}
	r.Written, r.Changed = out.Written, r.Changed || out.Changed
	for _, redaction := range redactions {
		r.Indexes = append(r.Indexes, redaction.Index)
		if redaction.Message == nil {
			r.Whole = append(r.Whole, redaction.Index)
		}
	}
	return nil
}

// RedactText takes a text out of each message that has it or, if there are indexes, out of those alone.
// Without a guard it takes as many writes as it needs, and reads again if another redaction gets in between.
func RedactText(
	ctx context.Context, t *client.Transcript, g Guard, text string, indexes []int64,
) (shape.Redacted, error) {
	result := newRedacted()
	overtaken := func(err error) bool {
		return g == Guard{} && (errors.Is(err, client.ErrBasisConflict) || errors.Is(err, client.ErrTargetNotFound))
	}
	if err := checkIndexes(ctx, t, indexes); err != nil {
		return result.Redacted, err
	}
	err := retry.OnError(rereads, overtaken, func() error {
		redactions, err := matching(ctx, t, text, indexes)
		if err != nil {
			return err
		}
		return result.addInParts(ctx, t, g, redactions)
	})
	// The text is gone after the first run, so a repeat cannot rebuild its request. It finds nothing left to do.
	if refused, ok := errors.AsType[*client.RefusedError](err); ok && refused.Receipt != nil {
		if left, failure := matching(ctx, t, text, indexes); failure == nil && len(left) == 0 {
			basis := shape.Basis{ID: refused.Receipt.ID, Sequence: refused.Receipt.Sequence}
			result.Erased, err = erasedByReceipt(shape.Written{Basis: basis, Replayed: true}, *refused.Receipt, nil)
		}
	}
	return result.Redacted, err
}

func checkIndexes(ctx context.Context, t *client.Transcript, indexes []int64) error {
	all, err := t.Snapshot(ctx)
	for i := 0; err == nil && i < len(indexes); i++ {
		if _, err = all.Get(ctx, indexes[i]); errors.Is(err, client.ErrTargetNotFound) {
			return fmt.Errorf("%w; if %d is part of the text, put that in quotes", err, indexes[i])
		}
	}
	return err
}

func matching(ctx context.Context, t *client.Transcript, text string, indexes []int64) ([]client.Redaction, error) {
	all, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	redactions, err := all.Matching(ctx, text)
	wanted := sets.New(indexes...)
	unwanted := func(r client.Redaction) bool { return len(wanted) > 0 && !wanted.Has(r.Index) }
	return slices.DeleteFunc(redactions, unwanted), err
}

// addInParts halves what one write cannot carry. A single replacement that is too large gives way to a whole redaction.
func (r *redacted) addInParts(ctx context.Context, t *client.Transcript, g Guard, redactions []client.Redaction) error {
	err := r.add(ctx, t, g, redactions)
	switch half := len(redactions) / 2; {
	case !errors.Is(err, client.ErrTooLarge) || g != Guard{} || len(redactions) == 0:
		return err
	case half == 0:
		return r.add(ctx, t, g, []client.Redaction{{Index: redactions[0].Index}})
	default:
		if err := r.addInParts(ctx, t, g, redactions[:half]); err != nil {
			return err
		}
		return r.addInParts(ctx, t, g, redactions[half:])
	}
}
