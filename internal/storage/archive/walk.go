package archive

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// walk goes down a tree to the keys that are at least from and below to. Scan, Diff and Summary are built on it.
// It carries the entries that inner Pages buffer down with it, so that at a leaf it has the current content.
type walk struct {
	tree     Tree
	from, to string
}

// subtree is a Page that a walk has reached and not yet read.
type subtree struct {
	child
	parent *Node           // nil for the root
	newer  []journal.Entry // the updates for this subtree that the journal and the Pages above it hold
	cut    []journal.Span  // those of the Tree's Cut that reach into this subtree
	end    string          // every key that the walk finds in the subtree is below end
}

var seed = maphash.MakeSeed()

// hash identifies the subtree's content, in any version of the archive, without reading it.
// The Page's name fixes everything in and below the Page, and only the newer entries and the cut can override that.
func (s subtree) hash() uint64 {
	hash := maphash.String(seed, s.Page)
	for _, entry := range s.newer {
		key, value := maphash.String(seed, entry.Key), maphash.String(seed, entry.Value)
		hash = maphash.Comparable(seed, [...]uint64{hash, key, value})
	}
	for _, span := range s.cut {
		hash = maphash.Comparable(seed, [...]uint64{hash, maphash.Comparable(seed, span)})
	}
	return hash
}

// root is where a walk starts. Recent holds sorted updates that are newer than the archive.
func (w walk) root(recent []journal.Entry) subtree {
	return subtree{child: child{Page: w.tree.Root}, newer: w.clip(recent), cut: w.tree.Cut, end: w.to}
}

func (w walk) clip(entries []journal.Entry) []journal.Entry {
	return entries[position(entries, w.from):position(entries, w.to)]
}

// open reads the Page of s. For a leaf it returns the current entries in the walk's range, and no children.
// For an inner Page it returns the children that the range reaches and the cut leaves, and no entries.
func (w walk) open(ctx context.Context, s subtree) (entries []journal.Entry, children []subtree, err error) {
	n := &Node{}
	if !s.lacks(func(key string) bool { return w.from <= key && key < w.to && survives(key, s.newer, s.cut) }) {
		if n, err = w.tree.load(ctx, s.parent, s.Page); err != nil {
			return nil, nil, err
		}
	}
	entries = without(merge(w.clip(n.entries), s.newer), s.cut)
	if n.Height == 0 {
		return slices.DeleteFunc(entries, isRemoval), nil, nil
	}
	first, last := n.route(w.from), n.route(w.to)
	for i := first; i <= last; i++ {
		end := s.end
		if i < last {
			end = min(end, n.Children[i+1].From)
		}
		count := position(entries, end)
		if cut, covered := n.spansOf(i, s.cut); !covered {
			children = append(children, subtree{n.Children[i], n, entries[:count], cut, end})
		}
		entries = entries[count:]
	}
	return nil, children, nil
}
