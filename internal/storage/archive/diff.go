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
	parts []*outlineNode
}

// outlineNode stands for a subtree that holds at least one entry: an inner Page with its children,
// or a leaf with its entries. It never changes, so Outlines can share it.
type outlineNode struct {
	// hash is that of the subtree. It is 0, which matches none, for entries that Diff took out of their leaves.
	hash     uint64
	firstKey string
	children []*outlineNode
	entries  []hashedEntry
}

// hashedEntry is an entry with a hash in place of its value.
type hashedEntry struct {
	key  string
	hash uint64
}

// Diff lets a search index catch up with an archive without reading every Page again. It calls report with the entries
// that differ from old, among the keys that are at least from and below to, a leaf at a time and in key order.
// A removed entry has no Value. Recent holds sorted updates that are newer than the archive.
// Diff skips the subtrees that old shares with t, which may be any archive: newer, older or unrelated.
//
// The Outline that it returns is old with the changes that report accepted, after an error too,
// so the next Diff carries on from there.
func (t Tree) Diff(
	ctx context.Context, old Outline, from, to string, recent []journal.Entry, report func([]journal.Entry) error,
) (Outline, error) {
	d := differ{walk: walk{t, from, to}, report: report}
	d.push(old.parts...)
	err := d.visit(ctx, d.root(recent))
	if err == nil {
		// Any old entry that is left comes after the last new one, so it has been removed.
		err = d.compare(0, to, nil)
	}
	slices.Reverse(d.ahead)
	return Outline{append(d.done, d.ahead...)}, err
}

// differ walks the new tree from left to right, and uses up the old Outline as it goes.
// Suppose that a fold has changed d and removed e:
//
//	old Outline     R            new tree     R'
//	           /    |    \               /    |    \
//	          A     B     C             A     B'    C
//	         a b  c d e  f g           a b   c d'  f g
//
//	at   what happens                                      done     ahead
//	R'   no old hash matches, so read the Page             -        R
//	A    matches the first child of R, so skip it          A        B C
//	B'   read it, compare with c d e, report d' and e      A B'     C
//	C    matches, so skip it                               A B' C   -
//	R'   its children are complete, so group them          R'       -
//
// Invariant: done and then ahead outline, in key order, the old content with every change that was accepted so far.
// That is why Diff can stop at any error and return the two as an Outline.
type differ struct {
	walk
	report func([]journal.Entry) error
	// done outlines the new content up to where the walk stands.
	done []*outlineNode
	// ahead outlines the old content from there on. It is a stack: the lowest keys are in its last element.
	ahead []*outlineNode
}

// push puts nodes, which are in key order, before everything else that is ahead.
func (d *differ) push(nodes ...*outlineNode) {
	for _, n := range slices.Backward(nodes) {
		d.ahead = append(d.ahead, n)
	}
}

func (d *differ) peek() *outlineNode { return d.ahead[len(d.ahead)-1] }

func (d *differ) pop() *outlineNode {
	n := d.peek()
	d.ahead = d.ahead[:len(d.ahead)-1]
	return n
}

func (d *differ) visit(ctx context.Context, s subtree) error {
	hash := s.hash()
	if d.skip(hash) {
		return nil
	}
	// A long Diff of cached Pages would not notice a cancellation otherwise.
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, children, err := d.open(ctx, s)
	if err != nil {
		return err
	}
	if children == nil {
		return d.compare(hash, s.end, entries)
	}
	start := len(d.done)
	for _, child := range children {
		if err := d.visit(ctx, child); err != nil {
			return err
		}
	}
	if outlined := slices.Clone(d.done[start:]); len(outlined) > 0 {
		d.done = append(d.done[:start], &outlineNode{hash: hash, firstKey: outlined[0].firstKey, children: outlined})
	}
	return nil
}

// skip moves the subtree with this hash from ahead to done, if the old content goes on with it.
// It can only be the next old node, or that node's first child, or the first child of that, and so on.
func (d *differ) skip(hash uint64) bool {
	if len(d.ahead) == 0 {
		return false
	}
	shared := d.peek()
	for shared.hash != hash {
		if len(shared.children) == 0 {
			return false
		}
		shared = shared.children[0]
	}
	for n := d.pop(); n != shared; n = d.pop() {
		d.push(n.children...)
	}
	d.done = append(d.done, shared)
	return true
}

// take removes the old entries below end from ahead, and returns them. The old leaves may end at other keys than
// the new ones, so the rest of a leaf that reaches past end goes back.
func (d *differ) take(end string) []hashedEntry {
	byKey := func(e hashedEntry, key string) int { return strings.Compare(e.key, key) }
	var taken []hashedEntry
	for len(d.ahead) > 0 && d.peek().firstKey < end {
		n := d.pop()
		d.push(n.children...)
		count, _ := slices.BinarySearchFunc(n.entries, end, byKey)
		taken = append(taken, n.entries[:count]...)
		d.push(outlineLeaf(0, n.entries[count:])...)
	}
	return taken
}

// outlineLeaf returns one node for the entries, or none if there are none.
func outlineLeaf(hash uint64, entries []hashedEntry) []*outlineNode {
	if len(entries) == 0 {
		return nil
	}
	return []*outlineNode{{hash: hash, firstKey: entries[0].key, entries: entries}}
}

// compare reports how the entries of a new leaf differ from the old entries below end, and puts them in their place.
func (d *differ) compare(hash uint64, end string, entries []journal.Entry) error {
	taken := d.take(end)
	old, hashed := taken, make([]hashedEntry, len(entries))
	var changes []journal.Entry
	for i, entry := range entries {
		for ; len(old) > 0 && old[0].key < entry.Key; old = old[1:] {
			changes = append(changes, journal.Entry{Key: old[0].key})
		}
		var before hashedEntry
		if len(old) > 0 && old[0].key == entry.Key {
			before, old = old[0], old[1:]
		} else {
			before.key = strings.Clone(entry.Key) // a copy, or the Outline would keep the whole Page alive
		}
		hashed[i] = hashedEntry{before.key, maphash.String(seed, entry.Value)}
		if hashed[i] != before {
			changes = append(changes, journal.Entry{Key: before.key, Value: entry.Value})
		}
	}
	for _, removed := range old {
		changes = append(changes, journal.Entry{Key: removed.key})
	}
	if len(changes) > 0 {
		if err := d.report(changes); err != nil {
			d.push(outlineLeaf(0, taken)...) // the caller still has the old entries
			return err
		}
	}
	d.done = append(d.done, outlineLeaf(hash, hashed)...)
	return nil
}
