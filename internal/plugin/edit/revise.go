package edit

import (
	"cmp"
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
	"github.com/mnemo-operator/mnemo/internal/shape"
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
	if t.ID == "" {
		return m.ReadKey(ctx, t.Key)
	}
	if err := naming.CheckID("id", t.ID); err != nil {
		return Item{}, err
	}
	return m.Read(ctx, t.ID)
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
	TTL      *time.Duration
	At       time.Time
	Reason   string
	IfMatch  string
}

// IsEmpty reports whether the Revision would keep everything.
func (r Revision) IsEmpty() bool {
	return r.Content == nil && r.Metadata == nil && r.TTL == nil && r.At.IsZero()
}

var rereads = wait.Backoff{Duration: 5 * time.Millisecond, Factor: 1.2, Jitter: 1, Steps: 30}

// Revise reads the item, and replaces its whole value only if it is still as it was read, so that it undoes nobody's
// write. If the caller gave neither a basis nor an etag, it starts again when another writer gets in between.
func Revise(ctx context.Context, m *Memories, g Guard, r Revision) (applied shape.Applied, err error) {
	if r.Content != nil && r.Metadata != nil {
		return Apply(ctx, m, g, r.update(Item{}))
	}
	unguarded := g.Expected == nil && r.IfMatch == ""
	overtaken := func(err error) bool { return unguarded && errors.Is(err, client.ErrBasisConflict) }
	err = retry.OnError(rereads, overtaken, func() error {
		item, err := r.Read(ctx, m)
		if err != nil {
			return err
		}
		at, change := g, r.update(item)
		if unguarded && g.Operation == "" {
			change.IfMatch = item.ETag
		} else if unguarded { // A repeat could not rebuild the first attempt's etag, but it can its basis.
			at.Expected = new(display.BasisOf(item.Basis))
		}
		applied, err = Apply(ctx, m, at, change)
		refused, ok := errors.AsType[*client.RefusedError](err)
		if ok && refused.Receipt != nil && unguarded {
			// A repeat of a fixed update reads a later basis than the first attempt did, and so counts as a
			// different request. The receipt has the first basis, with which the request is the same again.
			at.Expected.Sequence = refused.Receipt.StartSequence
			applied, err = Apply(ctx, m, at, change)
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

// update is the change that gives an item its revised value.
func (r Revision) update(item Item) Change {
	c := Change{
		Action: client.Update, ID: r.ID, Key: r.Key, Value: item.Value,
		Reason: r.Reason, IfMatch: r.IfMatch, TTL: r.TTL, At: r.At,
	}
	if r.Metadata != nil {
		c.Value.Metadata = *r.Metadata
	}
	if r.Content != nil {
		c.Value.Content = *r.Content
	} else if given := !item.At.Equal(cmp.Or(item.UpdatedAt, item.CreatedAt)); given {
		c.At = cmp.Or(r.At, item.At)
	}
	return c
}
