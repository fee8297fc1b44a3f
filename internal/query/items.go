package query

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// PageBytes is the size of content and metadata past which a page of items or messages ends, however few it has.
const PageBytes = 1 << 20

// Items returns a page of the items that were created at a sequence or later, oldest first. Next is where the page
// after it starts, or 0 if there is none. An item keeps its creation sequence, so a write between two pages moves
// no item from one to the other.
func (c *Capturer) Items(
	ctx context.Context, snapshot *storage.Snapshot, from int64, limit int,
) (items []memories.Item, next int64, _ error) {
	order, err := c.orders.of(ctx, snapshot)
	if err != nil {
		return nil, 0, err
	}
	first, size := order.upTo(from-1), 0
	for _, id := range order.ids(first, min(first+int64(limit)+1, snapshot.State.Count)) {
		item, found, err := snapshot.Item(ctx, id)
		switch {
		case err != nil:
			return nil, 0, err
		case !found:
			return nil, 0, refusal.New(v1alpha1.ReasonCorrupt, "", "the archive lacks the item %s, which it lists", id)
		case len(items) == limit || size >= PageBytes:
			return items, item.CreatedSequence, nil
		}
		items, size = append(items, item), size+len(item.Value.Content)+len(item.Value.Metadata)
	}
	return items, 0, nil
}
