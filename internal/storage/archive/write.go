package archive

import (
	"context"
	"fmt"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// Shape sets the size of Pages. Readers do not depend on it.
type Shape struct {
	// LeafBytes bounds a leaf, unless it holds a single larger entry.
	LeafBytes int64
	// RootBytes and BufferBytes bound the entries that the root and other inner Pages buffer.
	RootBytes, BufferBytes int64
	// Fanout bounds the children of a Page.
	Fanout int
}

// DefaultShape keeps the root small, because every fold rewrites it.
// Its Fanout is low, so that each child gets many entries when a buffer is flushed.
var DefaultShape = Shape{LeafBytes: 64 << 10, RootBytes: 16 << 10, BufferBytes: 32 << 10, Fanout: 16}

// Writer makes the Pages of one fold.
type Writer struct {
	Subject v1alpha1.Subject
	Shape   Shape
	// Large allows leaves that only a bucket can hold.
	Large bool
	// Save is given each new Page, children before their parents.
	Save func(Blob) error
}

func (w Writer) save(fold int64, n *Node) (child, error) {
	var c child
	lines := n.encode()
	data, err := dataOf(lines)
	switch {
	case err == nil:
		c.Page = naming.PageName(w.Subject, fold, data)
	case w.Large && n.Height == 0 && len(n.entries) == 1:
		data, c.Page, c.Only = lines, naming.LargePageName(w.Subject, fold, lines), n.entries[0].Key
	default:
		return child{}, err
	}
	if n.Height > 0 {
		c.From = n.Children[0].From
	} else if len(n.entries) > 0 {
		c.From = n.entries[0].Key
	}
	return c, w.Save(Blob{Name: c.Page, Data: data})
}

// Fold saves the Pages of an archive that is t with the updates applied in order and its Cut taken out,
// and returns its root.
func (w Writer) Fold(ctx context.Context, t Tree, updates []journal.Entry) (string, error) {
	f := folding{Writer: w, tree: t, fold: naming.FoldNumber(t.Root) + 1}
	root, err := t.load(ctx, nil, t.Root)
	if err != nil {
		return "", err
	}
	nodes, err := f.apply(ctx, root, journal.Latest(updates), t.Cut, w.Shape.RootBytes)
	if err != nil {
		return "", err
	}
	if len(nodes) == 0 {
		nodes = []*Node{{}}
	}
	// The tree grows by a level until one node is on top, and is small enough for a root.
	for len(nodes) > 1 || size(nodes[0].entries) > w.Shape.RootBytes {
		children, err := f.saveAll(nodes)
		if err != nil {
			return "", err
		}
		nodes = f.splitInner(nodes[0].Height+1, children, nil)
	}
	top, err := w.save(f.fold, nodes[0])
	return top.Page, err
}

// folding is a fold in progress, which reads tree. Its number, fold, goes into the name of each new Page.
type folding struct {
	Writer
	tree Tree
	fold int64
}

// apply returns the unsaved nodes that replace n: none if it has become empty, several if it has grown too large.
func (f folding) apply(
	ctx context.Context, n *Node, updates []journal.Entry, cut []journal.Span, bufferBytes int64,
) ([]*Node, error) {
	entries := without(merge(n.entries, updates), cut)
	if n.Height == 0 {
		return f.splitLeaf(slices.DeleteFunc(entries, isRemoval)), nil
	}
	groups := partition(entries, n.Children)
	flush := toFlush(groups, bufferBytes)
	var children []child
	var kept []journal.Entry
	for i, c := range n.Children {
		reaching, covered := n.spansOf(i, cut)
		if covered {
			continue
		}
		if !flush[i] && len(reaching) == 0 {
			children, kept = append(children, c), append(kept, groups[i]...)
			continue
		}
		replacements, err := f.flush(ctx, n, c, groups[i], reaching)
		if err != nil {
			return nil, err
		}
		children = append(children, replacements...)
	}
	return f.splitInner(n.Height, children, kept), nil
}

// flush applies updates and a cut to the child c, and saves the Pages that take over its range of keys.
func (f folding) flush(
	ctx context.Context, parent *Node, c child, updates []journal.Entry, cut []journal.Span,
) ([]child, error) {
	var children []child
	var err error
	switch {
	case c.Only == "":
		var below *Node
		if below, err = f.tree.load(ctx, parent, c.Page); err == nil {
			children, err = f.rewrite(ctx, below, updates, cut)
		}
	case survives(c.Only, updates, cut):
		children, err = f.surround(ctx, c, updates, cut)
	default:
		children, err = f.rewrite(ctx, &Node{}, updates, cut)
	}
	if len(children) > 0 {
		children[0].From = c.From
	}
	return children, err
}

func (f folding) rewrite(ctx context.Context, n *Node, updates []journal.Entry, cut []journal.Span) ([]child, error) {
	nodes, err := f.apply(ctx, n, updates, cut, f.Shape.BufferBytes)
	if err != nil {
		return nil, err
	}
	return f.saveAll(nodes)
}

// surround keeps a large leaf, and puts the updates of its range in new leaves on either side of it.
func (f folding) surround(ctx context.Context, c child, updates []journal.Entry, cut []journal.Span) ([]child, error) {
	at := position(updates, c.Only)
	before, err := f.rewrite(ctx, &Node{}, updates[:at], cut)
	if err != nil {
		return nil, err
	}
	after, err := f.rewrite(ctx, &Node{}, updates[at:], cut)
	c.From = c.Only
	return slices.Concat(before, []child{c}, after), err
}

// toFlush picks the groups that go down a level. A group with an erasure always goes, because the erasure must
// meet each older value on its way to the leaf. Then the heaviest groups go, until the rest fit the buffer.
func toFlush(groups [][]journal.Entry, bufferBytes int64) []bool {
	flush, sizes := make([]bool, len(groups)), make([]int64, len(groups))
	var total int64
	for i, group := range groups {
		flush[i] = slices.ContainsFunc(group, func(e journal.Entry) bool { return e.Erase || isRemoval(e) })
		if !flush[i] {
			sizes[i] = size(group)
			total += sizes[i]
		}
	}
	for total > bufferBytes {
		heaviest := slices.Index(sizes, slices.Max(sizes))
		total -= sizes[heaviest]
		flush[heaviest], sizes[heaviest] = true, 0
	}
	return flush
}

func (f folding) saveAll(nodes []*Node) ([]child, error) {
	children := make([]child, len(nodes))
	for i, n := range nodes {
		var err error
		if children[i], err = f.save(f.fold, n); err != nil {
			return nil, err
		}
	}
	return children, nil
}

// splitLeaf makes leaves of even size, so that each has room for later entries.
func (f folding) splitLeaf(entries []journal.Entry) []*Node {
	total := size(entries)
	target := total / (total/f.Shape.LeafBytes + 1)
	var leaves []*Node
	for len(entries) > 0 {
		count, filled := 1, entries[0].Size()
		for count < len(entries) && filled < target && filled+entries[count].Size() <= f.Shape.LeafBytes {
			filled += entries[count].Size()
			count++
		}
		leaves, entries = append(leaves, &Node{entries: entries[:count]}), entries[count:]
	}
	return leaves
}

// splitInner shares children evenly among as few nodes as Fanout allows. Each buffered entry goes with its child.
func (f folding) splitInner(height int, children []child, buffered []journal.Entry) []*Node {
	var nodes []*Node
	for left := (len(children) + f.Shape.Fanout - 1) / f.Shape.Fanout; left > 0; left-- {
		count, held := len(children)/left, len(buffered)
		if count < len(children) {
			held = position(buffered, children[count].From)
		}
		nodes = append(nodes, &Node{header{Height: height, Children: children[:count]}, buffered[:held]})
		children, buffered = children[count:], buffered[held:]
	}
	return nodes
}

// partition shares sorted entries out among children.
func partition(entries []journal.Entry, children []child) [][]journal.Entry {
	groups := make([][]journal.Entry, len(children))
	for i := len(children) - 1; i > 0; i-- {
		at := position(entries, children[i].From)
		entries, groups[i] = entries[:at], entries[at:]
	}
	groups[0] = entries
	return groups
}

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
