package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// Reverted is the result of a revert.
type Reverted struct {
	shape.Applied
	// To is the sequence of the Record whose value the item has again.
	To int64 `json:"to"`
	// Whole is false if that Record did not keep all of the metadata, so that the rest is as it was before the revert.
	Whole bool `json:"whole"`
}

// Revert gives an item the value that it had at a sequence or, if that is 0, before its last change.
func Revert(ctx context.Context, m *Memories, g Guard, target ItemRef, to int64, reason string) (Reverted, error) {
	item, err := target.Read(ctx, m)
	if errors.Is(err, client.ErrTargetNotFound) {
		return Reverted{}, fmt.Errorf("%w; a delete erases every version, and cannot be undone", err)
	} else if err != nil {
		return Reverted{}, err
	}
	if g.Operation != "" {
		if g, to, err = g.pinRevert(ctx, m, item, to); err != nil {
			return Reverted{}, err
		}
	}
	reversion, err := m.Reversion(ctx, item.ID, to)
	if err != nil {
		return Reverted{}, err
	}
	change := reversion.Change
	change.Reason = cmp.Or(reason, fmt.Sprintf("reverted to sequence %d", reversion.Sequence))
	if g.Operation != "" {
		change.IfMatch = "" // A repeat could not rebuild it. The basis guards the write instead.
	}
	applied, err := Apply(ctx, m, g, change)
	return Reverted{applied, reversion.Sequence, reversion.Whole}, g.explainRepeat(ctx, m, err)
}

// pinRevert returns the basis and the sequence with which a fixed revert is the same request each time that it is run.
// Otherwise a repeat would undo the first run.
func (g Guard) pinRevert(ctx context.Context, m *Memories, item Item, to int64) (Guard, int64, error) {
	receipt, repeated, err := m.Receipt(ctx, g.operation())
	if !repeated {
		g.Expected = cmp.Or(g.Expected, new(display.BasisOf(item.Basis)))
		return g, to, err
	}
	g.Expected = cmp.Or(g.Expected, &shape.Basis{Sequence: receipt.StartSequence})
	if to != 0 {
		return g, to, nil
	}
	undone, err := m.Reversion(ctx, item.ID, receipt.StartSequence)
	return g, undone.Sequence - 1, g.explainRepeat(ctx, m, err)
}
