package archive

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// pageFormat is the version of the layout of a Page. What its entries may hold is the business of state.format.
const pageFormat = 1

// maxHeight is far above the height of any real tree. It bounds the recursion through Pages that were made by hand.
const maxHeight = 32

// Node is a parsed Page. It never changes, so it can be cached and shared.
type Node struct {
	header
	// entries are sorted by key. In an inner node they are newer than anything below it.
	entries []journal.Entry
}

// header is the first line of a Page. Each further line is ["key",value].
type header struct {
	Format int `json:"format"`
	// Height is 0 for a leaf.
	Height   int     `json:"height"`
	Children []child `json:"children,omitempty"`
}

// child holds the keys from its own From up to the next child's. The first child has no lower bound.
type child struct {
	From string `json:"from"`
	Page string `json:"page"`
	// Only is the one key of a large leaf. Reads and folds of the keys around it then need not load the leaf.
	Only string `json:"only,omitempty"`
}

// lacks reports whether the child is known to hold nothing but a key that fails a test.
func (c child) lacks(wanted func(key string) bool) bool { return c.Only != "" && !wanted(c.Only) }

// survives reports whether the stored value of a key is still current under some sorted updates and a cut.
func survives(key string, updates []journal.Entry, cut []journal.Span) bool {
	at := position(updates, key)
	replaced := at < len(updates) && updates[at].Key == key
	return !replaced && !slices.ContainsFunc(cut, func(span journal.Span) bool { return span.Holds(key) })
}

// Blob is the name and data of a Page.
type Blob struct {
	Name, Data string
}

// Parse checks a Page against the digest in its name and reads it.
func Parse(page Blob) (*Node, error) {
	if !strings.HasSuffix(page.Name, "-"+value.Digest(page.Data)) {
		return nil, corrupt(page.Name, "does not match its digest")
	}
	lines, err := linesOf(page.Data)
	if err != nil {
		return nil, Undecodable(page.Name, err)
	}
	first, rest, _ := strings.Cut(lines, "\n")
	var n Node
	if err := json.Unmarshal([]byte(first), &n.header); err != nil || n.Format != pageFormat {
		return nil, corrupt(page.Name, "is not in a format that this version reads")
	}
	if n.Height < 0 || n.Height > maxHeight || (n.Height == 0) != (len(n.Children) == 0) {
		return nil, corrupt(page.Name, "has an impossible header")
	}
	n.entries = make([]journal.Entry, 0, strings.Count(rest, "\n"))
	previous := ""
	for line := range strings.Lines(rest) {
		line, opens := strings.CutPrefix(line, `["`)
		line, closes := strings.CutSuffix(line, "]\n")
		key, text, _ := strings.Cut(line, `",`)
		if !opens || !closes || text == "" || key <= previous {
			return nil, corrupt(page.Name, fmt.Sprintf("has a bad line %d", len(n.entries)+2))
		}
		n.entries, previous = append(n.entries, journal.Entry{Key: key, Value: text}), key
	}
	return &n, nil
}

func corrupt(page, problem string) error {
	message := fmt.Sprintf("Page %s %s; restore it, or the entity, from a backup", page, problem)
	return &refusal.Error{Reason: v1alpha1.ReasonCorrupt, Message: message, Page: page}
}

// Missing is the error for a Page that is in use and does not exist.
func Missing(page string) error { return corrupt(page, "is missing") }

// Undecodable is the error for a Page that cannot be decompressed.
func Undecodable(page string, cause error) error {
	return corrupt(page, fmt.Sprintf("cannot be decompressed (%v)", cause))
}

// Weight is roughly the memory that the node holds.
func (n *Node) Weight() int64 {
	const perNode, perEntry, perChild = 256, 40, 256
	return perNode + size(n.entries) + int64(perEntry*len(n.entries)+perChild*len(n.Children))
}

func (n *Node) encode() string {
	var data strings.Builder
	data.WriteString(value.Marshal(header{pageFormat, n.Height, n.Children}) + "\n")
	data.Grow(int(size(n.entries)))
	for _, entry := range n.entries {
		for _, part := range [...]string{`["`, entry.Key, `",`, entry.Value, "]\n"} {
			data.WriteString(part)
		}
	}
	return data.String()
}

// route is the index of the child that holds key.
func (n *Node) route(key string) int {
	return sort.Search(len(n.Children)-1, func(i int) bool { return n.Children[i+1].From > key })
}

// spansOf returns those of some sorted spans that reach into child i, and whether one of them surely covers all of it.
func (n *Node) spansOf(i int, spans []journal.Span) (reaching []journal.Span, covered bool) {
	for _, span := range spans {
		if first, last := n.route(span.From), n.route(span.To); first <= i && i <= last {
			reaching, covered = append(reaching, span), covered || first < i && i < last
		}
	}
	return reaching, covered
}

// without returns the entries that are in none of the spans. It changes entries.
func without(entries []journal.Entry, spans []journal.Span) []journal.Entry {
	for _, span := range spans {
		entries = slices.Delete(entries, position(entries, span.From), position(entries, span.To))
	}
	return entries
}

// position is the index of the first entry whose key is not below key.
func position(entries []journal.Entry, key string) int {
	return sort.Search(len(entries), func(i int) bool { return entries[i].Key >= key })
}

// merge joins two sorted lists. Where both have a key, newer wins.
func merge(older, newer []journal.Entry) []journal.Entry {
	merged := make([]journal.Entry, 0, len(older)+len(newer))
	for _, entry := range newer {
		at := position(older, entry.Key)
		merged = append(append(merged, older[:at]...), entry)
		older = older[at:]
		if len(older) > 0 && older[0].Key == entry.Key {
			older = older[1:]
		}
	}
	return append(merged, older...)
}

func isRemoval(update journal.Entry) bool { return update.Value == "" }

func size(entries []journal.Entry) int64 {
	var total int64
	for _, entry := range entries {
		total += entry.Size()
	}
	return total
}
