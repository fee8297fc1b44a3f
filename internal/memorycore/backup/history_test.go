package backup_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

const entityID = "0193a000-0000-7000-8000-000000000000"

var builtIn = memories.Contracts{contract.Named(nil): contract.BuiltIn()}

// fataler is what testing.TB and rapid.T share.
type fataler interface {
	Helper()
	Fatal(args ...any)
}

// entity runs real writes through the core, and folds each at once into a map.
type entity struct {
	kind    v1alpha1.EntityKind
	state   *v1alpha1.State
	entries map[string]journal.Entry
	items   map[string]memories.Item
	ids     int
}

func newEntity(kind v1alpha1.EntityKind) *entity {
	e := &entity{kind: kind, state: journal.NewState(v1alpha1.Subject{ID: entityID}), entries: map[string]journal.Entry{}, items: map[string]memories.Item{}}
	if kind == v1alpha1.KindMemories {
		e.state.Contract = new(contract.BuiltIn().Pin())
	}
	return e
}

func (e *entity) write(request v1alpha1.Request) (err error) {
	in := journal.Input{State: e.state, Requests: []v1alpha1.Request{request}, Now: time.Unix(1_800_000_000+e.state.Sequence, 5), MaxEntityBytes: 1 << 30}
	var next *v1alpha1.State
	if e.kind == v1alpha1.KindMemories {
		next, _, err = memories.Write(memories.Input{Input: in, Items: e.items, Contracts: builtIn, NewID: func() string {
			e.ids++
			return fmt.Sprintf("0193a000-0000-7000-8000-%012d", e.ids)
		}})
	} else {
		next, err = transcript.Write(transcript.Input{Input: in})
	}
	if err != nil {
		return err
	}
	items, _ := memories.Entries(next.Journal)
	messages, _ := transcript.Entries(next.Journal)
	for _, entry := range slices.Concat(items, messages, journal.ReceiptEntries(next.Journal)) {
		e.entries[entry.Key] = entry
	}
	for _, entry := range items {
		if entry.Value == "" {
			delete(e.entries, entry.Key)
			delete(e.items, entry.Key[len(memories.ItemPrefix):])
		} else if item, err := memories.ParseItem(entry); err == nil {
			e.items[item.ID] = item
		}
	}
	e.state, next.Journal = next, nil
	return nil
}

func (e *entity) sorted() []journal.Entry {
	return journal.Latest(slices.Collect(maps.Values(e.entries)))
}

func (e *entity) export(t fataler) string {
	t.Helper()
	return export(t, e.kind, e.state, e.sorted())
}

func export(t fataler, kind v1alpha1.EntityKind, state *v1alpha1.State, entries []journal.Entry) string {
	t.Helper()
	var out bytes.Buffer
	header := backup.Header{Kind: kind, ID: state.ID, Contract: state.Contract, Sequence: state.Sequence, DeclaredMessages: state.DeclaredMessages}
	w := backup.NewWriter(&out, header)
	for _, entry := range entries {
		if err := backup.Feed(w, header, entry); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// restored is what Read made of an export.
type restored struct {
	kind    v1alpha1.EntityKind
	state   *v1alpha1.State
	entries []journal.Entry
}

func restore(text string, contracts memories.Contracts) (restored, error) {
	return restoreFrom(bytes.NewBufferString(text), contracts)
}

func restoreFrom(in io.Reader, contracts memories.Contracts) (r restored, err error) {
	reader, err := backup.Open(in)
	if err != nil {
		return r, err
	}
	r.kind = reader.Header().Kind
	checker, err := backup.NewChecker(reader.Header(), contracts, func(entry journal.Entry) error {
		r.entries = append(r.entries, entry)
		return nil
	})
	if err == nil {
		r.state, err = reader.Read(checker)
	}
	return r, err
}

func fixed(position string) *v1alpha1.Operation {
	return &v1alpha1.Operation{ContextID: "run", Position: position}
}

func create(key, content, metadata string) v1alpha1.Change {
	return v1alpha1.Change{Action: v1alpha1.ActionCreate, Key: key, Value: &v1alpha1.Value{Content: content, Metadata: []byte(metadata)}}
}

func say(contents ...string) (messages []v1alpha1.Message) {
	for _, content := range contents {
		messages = append(messages, v1alpha1.Message{Role: v1alpha1.RoleUser, Content: content})
	}
	return messages
}

func sample(t testing.TB, kind v1alpha1.EntityKind) string {
	requests := []v1alpha1.Request{
		{Operation: fixed("a"), Changes: []v1alpha1.Change{create("", "Likes tea.", `{"topic":"food"}`), create("", "Lives in Lyon.", "")}},
		{Changes: []v1alpha1.Change{create("style", "Short answers.", `{"gone":null,"ref":1234567890123456789}`)}},
		{Operation: fixed("b"), Changes: []v1alpha1.Change{{Action: v1alpha1.ActionUpdate, Key: "style", Value: &v1alpha1.Value{Content: "Long answers.", Metadata: []byte("-0")}}}},
		{Operation: fixed("c")},
	}
	if kind == v1alpha1.KindTranscript {
		requests = []v1alpha1.Request{
			{Operation: fixed("a"), Messages: say("one", "two")},
			{Messages: []v1alpha1.Message{{Format: v1alpha1.FormatOpenAIChat, JSON: `{"role": "assistant", "content": null}`}}},
			{Operation: fixed("b"), Messages: say("four")},
			{Operation: fixed("c"), StartSegment: &v1alpha1.StartSegment{At: 2}},
		}
	}
	e := newEntity(kind)
	for _, request := range requests {
		if err := e.write(request); err != nil {
			t.Fatal(err)
		}
	}
	return e.export(t)
}
