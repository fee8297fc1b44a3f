package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// operationContext is the contextId of every request of an import.
const operationContext = "mnemo-import"

// prefixes holds, for each entry of a file, a digest of the entries up to and including it. A batch takes the prefix
// that it completes as its operation. So the receipts tell how much of any file has been imported, however that was
// cut into batches, and they hold none of its text.
type prefixes []string

func (p *prefixes) add(entry string) {
	var previous string
	if len(*p) > 0 {
		previous = (*p)[len(*p)-1]
	}
	*p = append(*p, value.Digest(previous+entry))
}

// history is what the receipts of an entity say about earlier imports.
type history struct {
	sequence int64
	// completed holds the sequence at which each prefix was last completed.
	completed map[string]int64
	// changed holds the sequence at which an import last changed each item.
	changed map[string]int64
}

// readHistory leaves out the receipts after a basis, so that what another import of the file
// writes meanwhile is either seen with its receipt or not at all.
func (p *planner) readHistory(ctx context.Context, basis client.Basis) error {
	p.history = history{basis.Sequence, map[string]int64{}, map[string]int64{}}
	if p.entity == nil {
		return nil
	}
	receipts, err := p.entity.Receipts(ctx, operationContext)
	for position, receipt := range receipts {
		if receipt.Sequence > basis.Sequence {
			continue
		}
		prefix, _, _ := strings.Cut(position, "@")
		p.history.completed[prefix] = max(p.history.completed[prefix], receipt.Sequence)
		for _, change := range receipt.Changes {
			p.history.changed[change.MemoryID] = max(p.history.changed[change.MemoryID], receipt.Sequence)
		}
	}
	return err
}

// imported returns the length of the longest prefix that was completed, and the sequence at which it was.
func (h history) imported(file prefixes) (count int, sequence int64) {
	for i, prefix := range slices.Backward(file) {
		if sequence, found := h.completed[prefix]; found {
			return i + 1, sequence
		}
	}
	return 0, 0
}

// changedAfter reports whether an import has changed any item after a sequence.
func (h history) changedAfter(sequence int64) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(h.changed)), func(at int64) bool { return at > sequence })
}

// position is the operation of a batch that completes a prefix. To complete one again, it must be a new one.
func (h history) position(prefix string) string {
	if _, before := h.completed[prefix]; before {
		return fmt.Sprint(prefix, "@", h.sequence)
	}
	return prefix
}
