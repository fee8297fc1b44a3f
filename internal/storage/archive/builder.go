package archive

import (
	"fmt"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Builder makes a first archive from entries in key order, holding one leaf at a time.
type Builder struct {
	Writer

	leaf    []journal.Entry
	filled  int64
	lastKey string
	leaves  []child
}

// Add takes the next entry.
func (b *Builder) Add(entry journal.Entry) error {
	if entry.Key <= b.lastKey {
		return fmt.Errorf("entry %q does not come after %q", entry.Key, b.lastKey)
	}
	if len(b.leaf) > 0 && b.filled+entry.Size() > b.Shape.LeafBytes {
		if err := b.saveLeaf(); err != nil {
			return err
		}
	}
	b.leaf, b.filled, b.lastKey = append(b.leaf, entry), b.filled+entry.Size(), entry.Key
	return nil
}

func (b *Builder) saveLeaf() error {
	leaf, err := b.save(1, &Node{entries: b.leaf})
	b.leaves, b.leaf, b.filled = append(b.leaves, leaf), nil, 0
	return err
}

// Finish saves the remaining Pages and returns the root, which is empty if there was no entry.
func (b *Builder) Finish() (string, error) {
	if len(b.leaf) == 0 {
		return "", nil
	}
	if err := b.saveLeaf(); err != nil {
		return "", err
	}
	f, level := folding{Writer: b.Writer, fold: 1}, b.leaves
	for height := 1; len(level) > 1; height++ {
		var err error
		if level, err = f.saveAll(f.splitInner(height, level, nil)); err != nil {
			return "", err
		}
	}
	return level[0].Page, nil
}
