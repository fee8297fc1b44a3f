package archive

import (
	"context"
	"sync"

	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// ReadingAhead returns the same Tree for one scan of all its entries. When the scan reads the parent of some leaves,
// they are all loaded at once, so that it waits for one round trip and not for each. It is not for concurrent use.
func (t Tree) ReadingAhead() Tree {
	load := t.Load
	var ahead map[string]func() (*Node, error)
	t.Load = func(ctx context.Context, name string) (*Node, error) {
		if result, started := ahead[name]; started {
			return result()
		}
		n, err := load(ctx, name)
		if err != nil || n.Height != 1 {
			return n, err
		}
		ahead = map[string]func() (*Node, error){}
		for _, c := range n.Children[:min(len(n.Children), DefaultShape.Fanout)] {
			if !naming.IsLarge(c.Page) {
				result := sync.OnceValues(func() (*Node, error) { return load(ctx, c.Page) })
				ahead[c.Page] = result
				go func() { _, _ = result() }() // The scan gets the outcome when it comes to this leaf.
			}
		}
		return n, nil
	}
	return t
}
