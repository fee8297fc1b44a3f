package importer

import (
	"encoding/json"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

const (
	// A batch is large enough that folds, not round trips, set the pace, and leaves room in the head.
	batchBytes   = 256 << 10
	batchEntries = 2048
	batchCost    = contract.WriteBudget / 2
	// envelopeBytes is room for what a request holds beside its entries.
	envelopeBytes = 512
	// maxTargetBytes is the manager's default limit for one entity, whose real value a client cannot see.
	maxTargetBytes = 256 << 20
)

// batch is one fixed request.
type batch struct {
	position string
	// offset is where its first entry is in the file.
	offset   int
	memories []change
	messages []Message

	bytes int
	cost  expression.Cost
}

// change creates an item, or updates the one with this id.
type change struct {
	Memory
	update string
}

func (b *batch) len() int { return len(b.memories) + len(b.messages) }

// batcher cuts the entries of a Target into batches. Two runs from the same start cut alike.
type batcher struct {
	target   *Target
	source   *source
	prefixes prefixes
	open     batch
	stored   int64
}

// entry is what the batcher must know of an entry.
type entry struct {
	index, offset int
	// wire is the entry as a request holds it, and stored its size in the archive.
	wire   any
	stored int64
	cost   expression.Cost
}

// reserve checks an entry's size, and returns the batch that has room for it.
func (b *batcher) reserve(e entry) (*batch, error) {
	encoded, err := json.Marshal(e.wire)
	if err != nil {
		return nil, b.source.errorAt(e.offset, err)
	}
	size := len(encoded) + len(",")
	if limit := journal.MaxRequestBytes - envelopeBytes; size > limit {
		return nil, b.source.errorAt(e.offset, fmt.Errorf("the entry is %d bytes as a request, and the limit is %d; shorten it, or store a reference to the text", size, limit))
	}
	if b.stored += e.stored; b.stored > maxTargetBytes {
		return nil, b.source.errorAt(e.offset, fmt.Errorf("from here on the entries pass %d bytes, the limit for one import into one entity; split the file", maxTargetBytes))
	}
	if n := b.open.len(); n > 0 && (n == batchEntries || b.open.bytes+size > batchBytes || b.open.cost+e.cost > batchCost) {
		b.close(e.index)
	}
	if b.open.len() == 0 {
		b.open.offset = e.offset
	}
	b.open.bytes += size
	b.open.cost += e.cost
	return &b.open, nil
}

// close ends the open batch before entry end. An empty batch is sent too, for its receipt.
func (b *batcher) close(end int) {
	b.open.position = b.prefixes[end-1]
	b.target.batches = append(b.target.batches, b.open)
	b.open = batch{}
}

func (b *batch) operation() v1alpha1.Operation {
	return v1alpha1.Operation{ContextID: operationContext, Position: b.position}
}
