package archive

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Summary keeps one value for each leaf of an archive, and computes it again only when the leaf's content may have
// changed. Unlike an Outline it keeps nothing for each entry. It is not safe for concurrent use.
//
// The content of a subtree is fixed by its Page's name and the newer entries that lie above it, so a hash of the
// two identifies it in any version of the archive. After one new item, for example, only the Pages on the path
// to its leaf have another hash: Update reads those, and takes every other value from the last call.
type Summary[T any] struct {
	// Of computes the value for the entries of one leaf, which are in key order.
	Of func([]journal.Entry) (T, error)

	known map[uint64]*summarized[T]
}

// summarized is a subtree: a leaf with its value, or an inner Page with its children.
type summarized[T any] struct {
	hash     uint64
	value    T
	children []*summarized[T]
}

// Empty reports whether the Summary knows no leaf yet.
func (s *Summary[T]) Empty() bool { return len(s.known) == 0 }

// Update returns the values for the entries of t whose keys are at least from and below to, in key order. The range
// must be the same in each call. Recent holds sorted updates that are newer than the archive.
// What was computed before a failure is kept, so the next call carries on from there.
func (s *Summary[T]) Update(ctx context.Context, t Tree, from, to string, recent []journal.Entry) ([]T, error) {
	if s.known == nil {
		s.known = map[uint64]*summarized[T]{}
	}
	walk := summaryWalk[T]{Summary: s, tree: t, from: from, to: to}
	root, err := walk.subtree(ctx, nil, t.Root, walk.within(recent))
	if err != nil {
		return nil, err
	}
	clear(s.known)
	return s.keep(root, nil), nil
}

// keep remembers a subtree, and appends the values of its leaves.
func (s *Summary[T]) keep(subtree *summarized[T], values []T) []T {
	s.known[subtree.hash] = subtree
	if subtree.children == nil {
		return append(values, subtree.value)
	}
	for _, child := range subtree.children {
		values = s.keep(child, values)
	}
	return values
}

type summaryWalk[T any] struct {
	*Summary[T]
	tree     Tree
	from, to string
}

var summarySeed = maphash.MakeSeed()

func (w summaryWalk[T]) within(entries []journal.Entry) []journal.Entry {
	return entries[position(entries, w.from):position(entries, w.to)]
}

func (w summaryWalk[T]) subtree(ctx context.Context, parent *Node, page string, newer []journal.Entry) (*summarized[T], error) {
	hash := maphash.String(summarySeed, page)
	for _, entry := range newer {
		hash = maphash.Comparable(summarySeed, struct {
			before     uint64
			key, value string
		}{hash, entry.Key, entry.Value})
	}
	if known := w.known[hash]; known != nil {
		return known, nil
	}
	n, err := w.load(ctx, parent, page)
	if err != nil {
		return nil, err
	}
	found, entries := &summarized[T]{hash: hash}, merge(w.within(n.entries), newer)
	if n.Height == 0 {
		found.value, err = w.Of(slices.DeleteFunc(entries, func(e journal.Entry) bool { return e.Value == "" }))
	} else {
		found.children, err = w.children(ctx, n, partition(entries, n.Children))
	}
	if err != nil {
		return nil, err
	}
	w.known[hash] = found
	return found, nil
}

func (w summaryWalk[T]) children(ctx context.Context, n *Node, newer [][]journal.Entry) ([]*summarized[T], error) {
	var children []*summarized[T]
	for i := n.route(w.from); i <= n.route(w.to); i++ {
		child, err := w.subtree(ctx, n, n.Children[i].Page, newer[i])
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	return children, nil
}

func (w summaryWalk[T]) load(ctx context.Context, parent *Node, page string) (*Node, error) {
	if parent == nil {
		return w.tree.root(ctx)
	}
	return w.tree.child(ctx, parent, page)
}
