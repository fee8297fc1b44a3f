// Package archive lays an entity's entries out in immutable Pages.
//
// The Pages form a copy-on-write search tree whose inner Pages also buffer recent entries (a Bε-tree):
//
//	           root: b=2 n=7
//	          /             \ from "m"
//	leaf: a=1 b=1        leaf: m=1 z=1
//
// This tree holds a=1 b=2 m=1 n=7 z=1. A fold of c=3 writes only a new root, with b=2 c=3 n=7. If that overfills the
// root's buffer, the entries for its busiest child go down a level: a new left leaf gets a=1 b=2 c=3, the new root
// keeps n=7, and both roots share the right leaf. So scattered updates share the cost of each rewritten Page.
//
// Invariants:
//   - A Page never changes. Its name has the digest of its data, so it also fixes every Page below it.
//   - The entries of a Page are sorted by key, and lie in the range that its parent gives it.
//   - Of two entries with one key, the one nearer the root is newer. A lookup stops at the first that it meets.
//   - All leaves are at height 0, and each Page is one level above its children.
//   - No Page holds the removal of a key. A fold takes it down to its leaf at once, and drops the older values on the
//     way. It does the same with a new value that is marked Erase.
package archive

import (
	"context"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Tree is an archive at one root. With an empty Root it is empty.
type Tree struct {
	Root string
	// Load fetches a Page by name.
	Load func(ctx context.Context, name string) (*Node, error)
}

// load reads a child of parent, or the root if parent is nil.
func (t Tree) load(ctx context.Context, parent *Node, name string) (*Node, error) {
	if parent == nil && name == "" {
		return &Node{}, nil
	}
	n, err := t.Load(ctx, name)
	if err == nil && parent != nil && n.Height != parent.Height-1 {
		return nil, corrupt(name, "is at the wrong level")
	}
	return n, err
}

// Get looks up one key, reading one Page a level at most.
func (t Tree) Get(ctx context.Context, key string) (journal.Entry, bool, error) {
	n, err := t.load(ctx, nil, t.Root)
	for err == nil {
		if at := position(n.entries, key); at < len(n.entries) && n.entries[at].Key == key {
			return n.entries[at], true, nil
		}
		if n.Height == 0 {
			break
		}
		n, err = t.load(ctx, n, n.Children[n.route(key)].Page)
	}
	return journal.Entry{}, false, err
}

// Scan yields, in order, the entries whose keys are at least from and below to.
// Recent holds sorted updates that are newer than the archive.
func (t Tree) Scan(ctx context.Context, from, to string, recent []journal.Entry) iter.Seq2[journal.Entry, error] {
	return func(yield func(journal.Entry, error) bool) {
		w := walk{t, from, to}
		var scan func(s subtree) bool
		scan = func(s subtree) bool {
			entries, children, err := w.open(ctx, s)
			if err != nil {
				yield(journal.Entry{}, err)
				return false
			}
			for _, entry := range entries {
				if !yield(entry, nil) {
					return false
				}
			}
			for _, child := range children {
				if !scan(child) {
					return false
				}
			}
			return true
		}
		if from < to {
			scan(w.root(recent))
		}
	}
}

// Pages yields the name of every Page in use, each before it is read. It reads no leaf, unless the root is one.
func (t Tree) Pages(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var visit func(parent *Node, name string) bool
		visit = func(parent *Node, name string) bool {
			if !yield(name, nil) {
				return false
			}
			if parent != nil && parent.Height == 1 {
				return true
			}
			n, err := t.load(ctx, parent, name)
			if err != nil {
				yield("", err)
				return false
			}
			for _, c := range n.Children {
				if !visit(n, c.Page) {
					return false
				}
			}
			return true
		}
		if t.Root != "" {
			visit(nil, t.Root)
		}
	}
}

// Uses reports whether the archive refers to a Page.
func (t Tree) Uses(ctx context.Context, page string) (bool, error) {
	for name, err := range t.Pages(ctx) {
		if err != nil || name == page {
			return err == nil, err
		}
	}
	return false, nil
}

// walk goes down a tree to the keys that are at least from and below to. Scan, Diff and Summary are built on it.
// It carries the entries that inner Pages buffer down with it, so that at a leaf it has the current content.
type walk struct {
	tree     Tree
	from, to string
}

// subtree is a Page that a walk has reached and not yet read.
type subtree struct {
	page   string
	parent *Node           // nil for the root
	newer  []journal.Entry // the updates for this subtree that the journal and the Pages above it hold
	end    string          // every key that the walk finds in the subtree is below end
}

var seed = maphash.MakeSeed()

// hash identifies the subtree's content, in any version of the archive, without reading it.
// The Page's name fixes everything in and below the Page, and only the newer entries can override that.
func (s subtree) hash() uint64 {
	hash := maphash.String(seed, s.page)
	for _, entry := range s.newer {
		key, value := maphash.String(seed, entry.Key), maphash.String(seed, entry.Value)
		hash = maphash.Comparable(seed, [...]uint64{hash, key, value})
	}
	return hash
}

// root is where a walk starts. Recent holds sorted updates that are newer than the archive.
func (w walk) root(recent []journal.Entry) subtree {
	return subtree{page: w.tree.Root, newer: w.clip(recent), end: w.to}
}

func (w walk) clip(entries []journal.Entry) []journal.Entry {
	return entries[position(entries, w.from):position(entries, w.to)]
}

// open reads the Page of s. For a leaf it returns the current entries in the walk's range, and no children.
// For an inner Page it returns the children that the range reaches, of which there is at least one, and no entries.
func (w walk) open(ctx context.Context, s subtree) (entries []journal.Entry, children []subtree, err error) {
	n, err := w.tree.load(ctx, s.parent, s.page)
	if err != nil {
		return nil, nil, err
	}
	entries = merge(w.clip(n.entries), s.newer)
	if n.Height == 0 {
		return slices.DeleteFunc(entries, isRemoval), nil, nil
	}
	reached := n.Children[n.route(w.from) : n.route(w.to)+1]
	children = make([]subtree, len(reached))
	for i, c := range reached {
		end := s.end
		if i+1 < len(reached) {
			end = min(end, reached[i+1].From)
		}
		count := position(entries, end)
		children[i] = subtree{page: c.Page, parent: n, newer: entries[:count], end: end}
		entries = entries[count:]
	}
	return nil, children, nil
}
