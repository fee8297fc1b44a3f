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
//   - An entry that is too large for etcd has a leaf to itself, which no fold rewrites while the entry stays.
//   - All leaves are at height 0, and each Page is one level above its children.
//   - No Page holds the removal of a key. A fold takes it down to its leaf at once, and drops the older values on the
//     way. It does the same with a new value that is marked Erase.
package archive

import (
	"context"
	"iter"
	"slices"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Tree is an archive at one root. With an empty Root it is empty.
type Tree struct {
	Root string
	// Load fetches a Page by name.
	Load func(ctx context.Context, name string) (*Node, error)
	// Cut holds sorted spans of keys that count as removed. Reads skip them without reading the Pages in between,
	// and a fold takes them out.
	Cut []journal.Span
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
	if !survives(key, nil, t.Cut) {
		return journal.Entry{}, false, nil
	}
	n, err := t.load(ctx, nil, t.Root)
	for err == nil {
		if at := position(n.entries, key); at < len(n.entries) && n.entries[at].Key == key {
			return n.entries[at], true, nil
		}
		if n.Height == 0 || n.Children[n.route(key)].lacks(func(only string) bool { return only == key }) {
			break
		}
		n, err = t.load(ctx, n, n.Children[n.route(key)].Page)
	}
	return journal.Entry{}, false, err
}

// Scan yields, in order, the entries whose keys are at least from and below to.
// Recent holds sorted updates that are newer than the archive.
func (t Tree) Scan(ctx context.Context, from, to string, recent []journal.Entry) iter.Seq2[journal.Entry, error] {
	return walk{t, from, to}.scan(ctx, recent, false)
}

// ScanBackward is Scan from the last entry to the first.
func (t Tree) ScanBackward(
	ctx context.Context, from, to string, recent []journal.Entry,
) iter.Seq2[journal.Entry, error] {
	return walk{t, from, to}.scan(ctx, recent, true)
}

func (w walk) scan(ctx context.Context, recent []journal.Entry, backward bool) iter.Seq2[journal.Entry, error] {
	return func(yield func(journal.Entry, error) bool) {
		var scan func(s subtree) bool
		scan = func(s subtree) bool {
			entries, children, err := w.open(ctx, s)
			if err != nil {
				yield(journal.Entry{}, err)
				return false
			}
			if backward {
				slices.Reverse(entries)
				slices.Reverse(children)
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
		if w.from < w.to {
			scan(w.root(recent))
		}
	}
}

// Pages yields the name of every Page in use, each before it is read. It reads no leaf, unless the root is one.
func (t Tree) Pages(ctx context.Context) iter.Seq2[string, error] { return t.PagesBelow(ctx, "\xff") }

// PagesBelow is Pages without those whose keys are all at least end.
func (t Tree) PagesBelow(ctx context.Context, end string) iter.Seq2[string, error] {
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
				if c.From < end && !visit(n, c.Page) {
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
