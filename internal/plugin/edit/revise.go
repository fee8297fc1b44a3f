package edit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// ItemRef names an item by either its id or its key.
type ItemRef struct{ ID, Key string }

// Resolve tells whether a name is an id or a key. A UUID is an id, unless an item has it as its key.
func Resolve(ctx context.Context, m *Memories, name string) (ItemRef, error) {
	if naming.CheckID("", name) != nil {
		return ItemRef{Key: name}, nil
	}
	if _, err := m.ReadKey(ctx, name); !errors.Is(err, client.ErrTargetNotFound) {
		return ItemRef{Key: name}, err
	}
	return ItemRef{ID: name}, nil
}

// Read reads the item.
func (t ItemRef) Read(ctx context.Context, m *Memories) (Item, error) {
	if t.ID != "" {
		return m.Read(ctx, t.ID)
	}
	return m.ReadKey(ctx, t.Key)
}

// History reads the item's Records. A name with neither Records nor an item is an error.
func (t ItemRef) History(ctx context.Context, m *Memories) (records []v1alpha1.Record, err error) {
	if t.ID != "" {
		records, err = m.ItemHistory(ctx, t.ID)
	} else {
		records, err = m.KeyHistory(ctx, t.Key)
	}
	if err == nil && len(records) == 0 {
		_, err = t.Read(ctx, m)
	}
	return records, err
}

// Delete is the change that deletes the item.
func (t ItemRef) Delete(reason string) Change {
	return Change{Action: client.Delete, ID: t.ID, Key: t.Key, Reason: reason}
}

// Revision is an update that keeps what it leaves nil.
type Revision struct {
	ItemRef
	Content *string
	// Metadata points to empty text to remove the metadata.
	Metadata *json.RawMessage
	Reason   string
}

var rereads = wait.Backoff{Duration: 5 * time.Millisecond, Factor: 1.2, Jitter: 1, Steps: 30}

// Revise reads the item, and replaces its whole value at the basis of that read, so that it undoes nobody's write.
// If the guard has no basis of its own, it starts again when another writer gets in between.
func Revise(ctx context.Context, m *Memories, g Guard, r Revision) (applied Applied, err error) {
	if r.Content != nil && r.Metadata != nil {
		return Apply(ctx, m, g, r.update(Value{}))
	}
	overtaken := func(err error) bool { return g.Expected == nil && errors.Is(err, client.ErrBasisConflict) }
	err = retry.OnError(rereads, overtaken, func() error {
		item, err := r.Read(ctx, m)
		if err != nil {
			return err
		}
		at := g
		if g.Expected == nil {
			at.Expected = new(display.BasisOf(item.Basis))
		}
		applied, err = Apply(ctx, m, at, r.update(item.Value))
		refused, ok := errors.AsType[*client.RefusedError](err)
		if ok && refused.Receipt != nil && g.Expected == nil {
			// A repeat of a fixed update reads a later basis than the first attempt did, and so counts as a
			// different request. The receipt has the first basis, with which the request is the same again.
			at.Expected.Sequence = refused.Receipt.StartSequence
			applied, err = Apply(ctx, m, at, r.update(item.Value))
		}
		return err
	})
	return applied, g.explainRepeat(ctx, m, err)
}

// explainRepeat rewords the refusal of a fixed update that is already stored. A repeat cannot rebuild the first
// request once the item is gone, or the part of it that the update kept has changed.
func (g Guard) explainRepeat(ctx context.Context, m *Memories, err error) error {
	if g.Operation == "" || !errors.Is(err, client.ErrOperationConflict) && !errors.Is(err, client.ErrTargetNotFound) {
		return err
	}
	receipt, found, _ := m.Receipt(ctx, g.operation()) // without it, the refusal stands as it is
	if !found {
		return err
	}
	message := fmt.Sprintf("%q is already stored, at sequence %d. If this repeats it, nothing is left to do: "+
		"the item has only changed since. A different update needs a new operation", g.Operation, receipt.Sequence)
	return &client.RefusedError{
		Reason: v1alpha1.ReasonOperationConflict, Field: "operation", Message: message, Receipt: &receipt,
	}
}

// update is the change that replaces v with its revised value.
func (r Revision) update(v Value) Change {
	if r.Content != nil {
		v.Content = *r.Content
	}
	if r.Metadata != nil {
		v.Metadata = *r.Metadata
	}
	return Change{Action: client.Update, ID: r.ID, Key: r.Key, Value: v, Reason: r.Reason}
}
