package archive

import (
	"context"
	"iter"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Loader fetches a Page by name.
type Loader func(ctx context.Context, name string) (*Node, error)

// Tree is an archive at one root. With an empty Root it is empty.
type Tree struct {
	Root string
	Load Loader
}

func (t Tree) root(ctx context.Context) (*Node, error) {
	if t.Root == "" {
		return &Node{}, nil
	}
	return t.Load(ctx, t.Root)
}

func (t Tree) child(ctx context.Context, parent *Node, name string) (*Node, error) {
	n, err := t.Load(ctx, name)
	if err == nil && n.Height != parent.Height-1 {
		return nil, corrupt(name, "is at the wrong level")
	}
	return n, err
}

// Get looks up one key, reading one Page a level at most.
func (t Tree) Get(ctx context.Context, key string) (journal.Entry, bool, error) {
	n, err := t.root(ctx)
	for err == nil {
		if at := position(n.entries, key); at < len(n.entries) && n.entries[at].Key == key {
			return n.entries[at], true, nil
		}
		if n.Height == 0 {
			break
		}
		n, err = t.child(ctx, n, n.Children[n.route(key)].Page)
	}
	return journal.Entry{}, false, err
}

// Scan yields, in order, the entries whose keys are at least from and below to.
// Recent holds sorted updates that are newer than the archive.
func (t Tree) Scan(ctx context.Context, from, to string, recent []journal.Entry) iter.Seq2[journal.Entry, error] {
	return func(yield func(journal.Entry, error) bool) {
		if from >= to {
			return
		}
		within := func(entries []journal.Entry) []journal.Entry {
			return entries[position(entries, from):position(entries, to)]
		}
		var scan func(n *Node, newer []journal.Entry) bool
		scan = func(n *Node, newer []journal.Entry) bool {
			entries := merge(within(n.entries), newer)
			if n.Height == 0 {
				for _, entry := range entries {
					if entry.Value != "" && !yield(entry, nil) {
						return false
					}
				}
				return true
			}
			groups := partition(entries, n.Children)
			for i := n.route(from); i <= n.route(to); i++ {
				below, err := t.child(ctx, n, n.Children[i].Page)
				if err != nil {
					yield(journal.Entry{}, err)
					return false
				}
				if !scan(below, groups[i]) {
					return false
				}
			}
			return true
		}
		root, err := t.root(ctx)
		if err != nil {
			yield(journal.Entry{}, err)
			return
		}
		scan(root, within(recent))
	}
}

// Pages yields the name of every Page in use, each before it is read. It reads no leaf but a root.
func (t Tree) Pages(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var walk func(n *Node, err error) bool
		walk = func(n *Node, err error) bool {
			if err != nil {
				yield("", err)
				return false
			}
			for _, c := range n.Children {
				if !yield(c.Page, nil) || n.Height > 1 && !walk(t.child(ctx, n, c.Page)) {
					return false
				}
			}
			return true
		}
		if t.Root != "" && yield(t.Root, nil) {
			walk(t.root(ctx))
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
