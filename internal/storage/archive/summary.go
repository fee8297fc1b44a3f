package archive

import (
	"context"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Summary keeps one value for each leaf of an archive, and computes it again only when the leaf's content may have
// changed. Unlike an Outline it keeps nothing for each entry. It is not safe for concurrent use.
//
// After one new item, for example, only the subtrees on the path to its leaf have another hash.
// Update reads their Pages, and takes every other value from the last call.
type Summary[T any] struct {
	// Of computes the value for the entries of one leaf, which are in key order.
	Of func([]journal.Entry) (T, error)

	// known has the subtrees of the last Update, by their hashes.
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
	w := walk{t, from, to}
	root, err := s.visit(ctx, w, w.root(recent))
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

func (s *Summary[T]) visit(ctx context.Context, w walk, at subtree) (*summarized[T], error) {
	hash := at.hash()
	if known := s.known[hash]; known != nil {
		return known, nil
	}
	entries, children, err := w.open(ctx, at)
	if err != nil {
		return nil, err
	}
	result := &summarized[T]{hash: hash}
	if children == nil {
		if result.value, err = s.Of(entries); err != nil {
			return nil, err
		}
	}
	for _, child := range children {
		below, err := s.visit(ctx, w, child)
		if err != nil {
			return nil, err
		}
		result.children = append(result.children, below)
	}
	s.known[hash] = result
	return result, nil
}
