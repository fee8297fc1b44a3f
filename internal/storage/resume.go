package storage

import (
	"context"
	"iter"

	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

// ItemsFrom is Items without those whose ids are below id, so that a long scan can stop and go on later.
func (s *Snapshot) ItemsFrom(ctx context.Context, id string) iter.Seq2[memories.Item, error] {
	return scan(ctx, s, memories.ItemPrefix+id, memories.ItemPrefix+"~", memories.ParseItem)
}
