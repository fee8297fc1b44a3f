package archive

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Outline is what Diff must know of the content that it saw last: keys, and hashes of values and subtrees.
// It holds no value and needs no Page, so it outlives the sweep. The zero Outline is that of no content.
type Outline struct {
	// parts are in key order. There are several only after a Diff that failed.
	parts []*sketch
}

// sketch outlines a subtree that holds at least one entry. It never changes.
type sketch struct {
	// sum covers the Page's name and the newer entries that lay above it. It is 0 for a piece of a leaf.
	sum      uint64
	first    string
	children []*sketch
	stamps   []stamp
}

type stamp struct {
	key string
	sum uint64
}

var seed = maphash.MakeSeed()

// Diff tells change how the entries whose keys are at least from and below to differ from old, a leaf at a time
// and in key order. A removed entry has no Value. Recent holds sorted updates that are newer than the archive.
// It skips the subtrees that old shares with t, which may be any archive: newer, older or unrelated.
//
// The Outline that it returns is old with the changes that change accepted, after an error too,
// so the next Diff carries on from there.
func (t Tree) Diff(ctx context.Context, old Outline, from, to string, recent []journal.Entry, change func([]journal.Entry) error) (Outline, error) {
	d := differ{tree: t, from: from, to: to, change: change}
	d.push(old.parts...)
	err := d.subtree(ctx, nil, t.Root, to, d.within(recent))
	if err == nil {
		err = d.leaf(0, to, nil)
	}
	slices.Reverse(d.ahead)
	return Outline{append(d.done, d.ahead...)}, err
}

type differ struct {
	tree     Tree
	from, to string
	change   func([]journal.Entry) error
	// done outlines the new content up to where the walk stands, and ahead the old content from there on, last first.
	done, ahead []*sketch
}

func (d *differ) within(entries []journal.Entry) []journal.Entry {
	return entries[position(entries, d.from):position(entries, d.to)]
}

func (d *differ) push(sketches ...*sketch) {
	for _, s := range slices.Backward(sketches) {
		d.ahead = append(d.ahead, s)
	}
}

func (d *differ) pop() *sketch {
	s := d.ahead[len(d.ahead)-1]
	d.ahead = d.ahead[:len(d.ahead)-1]
	return s
}

// subtree handles a Page whose keys are below end.
func (d *differ) subtree(ctx context.Context, parent *Node, page, end string, newer []journal.Entry) error {
	sum := maphash.String(seed, page)
	for _, entry := range newer {
		sum = maphash.Comparable(seed, [...]uint64{sum, maphash.String(seed, entry.Key), maphash.String(seed, entry.Value)})
	}
	if d.skip(sum) {
		return nil
	}
	n, err := d.load(ctx, parent, page)
	if err != nil {
		return err
	}
	entries := merge(d.within(n.entries), newer)
	if n.Height == 0 {
		return d.leaf(sum, end, entries)
	}
	groups, start := partition(entries, n.Children), len(d.done)
	for i := n.route(d.from); i <= n.route(d.to); i++ {
		childEnd := end
		if i+1 < len(n.Children) {
			childEnd = min(end, n.Children[i+1].From)
		}
		if err := d.subtree(ctx, n, n.Children[i].Page, childEnd, groups[i]); err != nil {
			return err
		}
	}
	if children := slices.Clone(d.done[start:]); len(children) > 0 {
		d.done = append(d.done[:start], &sketch{sum: sum, first: children[0].first, children: children})
	}
	return nil
}

func (d *differ) load(ctx context.Context, parent *Node, page string) (*Node, error) {
	// A long Diff of cached Pages would not notice a cancellation otherwise.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if parent == nil {
		return d.tree.root(ctx)
	}
	return d.tree.child(ctx, parent, page)
}

// skip moves past the subtree with this sum, if the old content goes on with it.
func (d *differ) skip(sum uint64) bool {
	if len(d.ahead) == 0 {
		return false
	}
	shared := d.ahead[len(d.ahead)-1]
	for shared.sum != sum {
		if len(shared.children) == 0 {
			return false
		}
		shared = shared.children[0]
	}
	for s := d.pop(); s != shared; s = d.pop() {
		d.push(s.children...)
	}
	d.done = append(d.done, shared)
	return true
}

// take moves past the old entries below end, and returns them.
func (d *differ) take(end string) []stamp {
	var taken []stamp
	for len(d.ahead) > 0 && d.ahead[len(d.ahead)-1].first < end {
		s := d.pop()
		d.push(s.children...)
		count, _ := slices.BinarySearchFunc(s.stamps, end, func(s stamp, key string) int { return strings.Compare(s.key, key) })
		taken = append(taken, s.stamps[:count]...)
		d.push(leafSketch(0, s.stamps[count:])...)
	}
	return taken
}

func leafSketch(sum uint64, stamps []stamp) []*sketch {
	if len(stamps) == 0 {
		return nil
	}
	return []*sketch{{sum: sum, first: stamps[0].key, stamps: stamps}}
}

// leaf replaces the old entries below end.
func (d *differ) leaf(sum uint64, end string, entries []journal.Entry) error {
	taken := d.take(end)
	old, stamps := taken, make([]stamp, 0, len(entries))
	var changes []journal.Entry
	for _, entry := range entries {
		if entry.Value == "" {
			continue
		}
		for ; len(old) > 0 && old[0].key < entry.Key; old = old[1:] {
			changes = append(changes, journal.Entry{Key: old[0].key})
		}
		var before stamp
		if len(old) > 0 && old[0].key == entry.Key {
			before, old = old[0], old[1:]
		} else {
			before.key = strings.Clone(entry.Key) // a copy, or the Outline would keep the whole Page alive
		}
		now := stamp{before.key, maphash.String(seed, entry.Value)}
		if stamps = append(stamps, now); now != before {
			changes = append(changes, journal.Entry{Key: now.key, Value: entry.Value})
		}
	}
	for _, removed := range old {
		changes = append(changes, journal.Entry{Key: removed.key})
	}
	if len(changes) > 0 {
		if err := d.change(changes); err != nil {
			d.push(leafSketch(0, taken)...)
			return err
		}
	}
	d.done = append(d.done, leafSketch(sum, stamps)...)
	return nil
}
