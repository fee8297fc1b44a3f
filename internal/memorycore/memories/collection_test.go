package memories_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

var subject = v1alpha1.Subject{Kind: v1alpha1.KindMemories, Name: "alice", ID: "0193a000-0000-7000-8000-000000000000"}

type tester interface {
	Helper()
	Fatalf(string, ...any)
}

// collection drives the core as the webhook does, with a map for an archive.
type collection struct {
	t         tester
	spec      v1alpha1.MemoriesSpec
	state     *v1alpha1.State
	archive   map[string]journal.Entry
	contracts memories.Contracts
	maxBytes  int64
	now       time.Time
	ids       int
	// warnings are those of the last write.
	warnings []string
}

func newCollection(t tester) *collection {
	builtIn := contract.BuiltIn()
	c := &collection{
		t: t, state: journal.NewState(subject), archive: map[string]journal.Entry{}, maxBytes: 1 << 30,
		contracts: memories.Contracts{contract.Reference(builtIn.Pin()): builtIn}, now: time.Unix(1e9, 123456789),
	}
	c.must(c.write())
	return c
}

func (c *collection) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%v", err)
	}
}

// entries is the archive with the journal laid over it.
func (c *collection) entries() map[string]journal.Entry {
	updates, err := memories.Entries(c.state.Journal)
	c.must(err)
	all := maps.Clone(c.archive)
	for _, entry := range append(updates, journal.ReceiptEntries(c.state.Journal)...) {
		if all[entry.Key] = entry; entry.Value == "" {
			delete(all, entry.Key)
		}
	}
	return all
}

func (c *collection) items() (items []memories.Item) {
	for key, entry := range c.entries() {
		if strings.HasPrefix(key, memories.ItemPrefix) {
			item, err := memories.ParseItem(entry)
			c.must(err)
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(a, b memories.Item) int { return cmp.Compare(a.CreatedSequence, b.CreatedSequence) })
	return items
}

func (c *collection) expiries(yield func(memories.Expiry, error) bool) {
	for _, entry := range journal.Latest(slices.Collect(maps.Values(c.entries()))) {
		if strings.HasPrefix(entry.Key, memories.ExpiryPrefix) && !yield(memories.ParseExpiry(entry)) {
			return
		}
	}
}

// due is the manager's request to delete what is due now, or nil.
func (c *collection) due() *v1alpha1.Request {
	expiration, _, err := memories.NextExpiration(c.expiries, c.now)
	if c.must(err); expiration == nil {
		return nil
	}
	return &v1alpha1.Request{Manager: &v1alpha1.ManagerRequest{Expire: expiration}}
}

func (c *collection) apply(spec v1alpha1.MemoriesSpec, requests ...v1alpha1.Request) error {
	c.now = c.now.Add(time.Minute)
	in := memories.Input{
		Input: journal.Input{
			Subject: subject, State: c.state, Requests: requests, Now: c.now, User: "tester", MaxEntityBytes: c.maxBytes,
			Settings: spec.Settings, Receipts: map[v1alpha1.Operation]journal.StoredReceipt{},
		},
		Spec: spec, Contracts: c.contracts, Items: map[string]memories.Item{},
		NewID: func() string { c.ids++; return fmt.Sprintf("0193a000-0000-7000-8000-%012d", c.ids) },
	}
	// The core is given only what it asks for, so a write that needed a scan would go wrong.
	all := c.entries()
	for _, id := range memories.IDsToLookUp(c.state, spec, requests) {
		if entry, found := all[memories.ItemPrefix+id]; found {
			item, err := memories.ParseItem(entry)
			c.must(err)
			in.Items[id] = item
		}
	}
	for _, operation := range journal.Operations(requests) {
		if entry, found := all[journal.ReceiptKey(operation)]; found {
			stored, err := journal.ParseReceipt(subject.ID, entry)
			c.must(err)
			in.Receipts[operation] = stored
		}
	}
	before := c.stored()
	state, warnings, err := memories.Write(in)
	if c.stored() != before {
		c.t.Fatalf("the write changed its input")
	}
	if err != nil {
		return err
	}
	c.spec, c.state, c.warnings = spec, state, warnings
	text := c.stored()
	c.state = &v1alpha1.State{}
	return json.Unmarshal([]byte(text), c.state)
}

func (c *collection) stored() string {
	text, err := json.Marshal(c.state)
	c.must(err)
	return string(text)
}

func (c *collection) write(requests ...v1alpha1.Request) error { return c.apply(c.spec, requests...) }

func (c *collection) fold() {
	if len(c.state.Journal) == 0 {
		return
	}
	c.archive = c.entries()
	root := naming.PageName(subject, naming.FoldNumber(c.state.Root)+1, "")
	fold := v1alpha1.Fold{From: c.state.Root, Root: root, Commits: int32(len(c.state.Journal))}
	for first := range c.expiries {
		fold.FirstExpiry = value.Timestamp(first.At)
		break
	}
	state, err := journal.ApplyFold(subject, c.state, fold)
	c.must(err)
	c.state = state
}

func batch(changes ...v1alpha1.Change) v1alpha1.Request { return v1alpha1.Request{Changes: changes} }

func change(action v1alpha1.Action, key, content string) v1alpha1.Change {
	c := v1alpha1.Change{Action: action, Key: key}
	if action != v1alpha1.ActionDelete {
		c.Value = &v1alpha1.Value{Content: content}
	}
	return c
}

func fixed(position string, request v1alpha1.Request) v1alpha1.Request {
	request.Operation = &v1alpha1.Operation{ContextID: "run", Position: position}
	return request
}
