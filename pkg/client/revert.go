package client

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// A Reversion is a change that gives an item an earlier value again. Nothing happens until it is applied.
type Reversion[M any] struct {
	// Change has the item's ETag as its IfMatch, and leaves the expiry as it is.
	Change Change[M]
	// Sequence is that of the Record which the value comes from.
	Sequence int64
	// Whole is false if that Record had only the metadata that history.metadataFields named, and not "*".
	// The Change then keeps the rest of the metadata as it is now.
	Whole bool
}

// Reversion works out, from the Records, how to bring an item back to what it was at a sequence or, if that is 0,
// before its last change. If the Records do not tell, the error is [ErrTargetNotFound].
func (m *Memories[M]) Reversion(ctx context.Context, id string, sequence int64) (Reversion[M], error) {
	if err := naming.CheckID("memoryId", id); err != nil {
		return Reversion[M]{}, public(err)
	}
	return read(ctx, m.entity, func(s *storage.Snapshot) (Reversion[M], error) {
		item, found, err := s.Item(ctx, id)
		if err == nil && !found {
			err = refusal.New(v1alpha1.ReasonTargetNotFound, "",
				"no item %s in Memories %q; a delete erases every version, and cannot be undone", id, m.ref.Name)
		}
		if err != nil {
			return Reversion[M]{}, err
		}
		history, err := m.historyOf(ctx, s.Head, "")
		if err != nil {
			return Reversion[M]{}, err
		}
		version, err := records.VersionAt(history, item, sequence, s.State.Sequence)
		if err != nil {
			return Reversion[M]{}, err
		}
		change := Change[M]{Action: Update, ID: id, IfMatch: item.ETag(), At: version.At}
		change.Value, err = decodeValue[M](version.Value)
		return Reversion[M]{Change: change, Sequence: version.Sequence, Whole: version.Whole}, err
	})
}
