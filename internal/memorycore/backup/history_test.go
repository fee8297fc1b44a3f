package backup_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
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
	kind     v1alpha1.EntityKind
	state    *v1alpha1.State
	entries  map[string]journal.Entry
	items    map[string]memories.Item
	messages map[int64]transcript.Message
	ids      int
}

func newEntity(kind v1alpha1.EntityKind) *entity {
	e := &entity{kind: kind, state: journal.NewState(v1alpha1.Subject{ID: entityID}), entries: map[string]journal.Entry{}}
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
		next, _, err = transcript.Write(transcript.Input{Input: in, Messages: e.messages})
	}
	if err == nil {
		e.fold(next)
	}
	return err
}

func (e *entity) fold(next *v1alpha1.State) {
	items, _ := memories.Entries(next.Journal)
	messages, _ := transcript.Entries(next.Journal)
	for _, entry := range slices.Concat(items, messages, journal.ReceiptEntries(next.Journal)) {
		e.entries[entry.Key] = journal.Entry{Key: entry.Key, Value: entry.Value}
	}
	cut := transcript.Retractions(next.Journal)
	e.state, next.Journal, next.FirstExpiry = next, nil, nil
	e.items, e.messages = map[string]memories.Item{}, map[int64]transcript.Message{}
	for _, entry := range e.sorted() {
		switch {
		case entry.Value == "":
			delete(e.entries, entry.Key)
		case len(cut) > 0 && cut[0].Holds(entry.Key):
			delete(e.entries, entry.Key)
			next.Retracted, next.Bytes = next.Retracted+1, next.Bytes-entry.Size()
		case strings.HasPrefix(entry.Key, memories.ItemPrefix):
			item, _ := memories.ParseItem(entry)
			e.items[item.ID] = item
		case strings.HasPrefix(entry.Key, transcript.MessagePrefix):
			m, _ := transcript.ParseMessage(entry)
			e.messages[m.Index] = m
		case strings.HasPrefix(entry.Key, memories.ExpiryPrefix) && next.FirstExpiry == nil:
			first, _ := memories.ParseExpiry(entry)
			next.FirstExpiry = value.Timestamp(first.At)
		}
	}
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
	header := backup.HeaderOf(&v1alpha1.Transcript{State: state})
	if kind == v1alpha1.KindMemories {
		header = backup.HeaderOf(&v1alpha1.Memories{State: state})
	}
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

// sample is an export of the first version, unless more needs a later one.
func sample(t testing.TB, kind v1alpha1.EntityKind, more ...v1alpha1.Request) string {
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
	for _, request := range append(requests, more...) {
		if err := e.write(request); err != nil {
			t.Fatal(err)
		}
	}
	return e.export(t)
}

// latestSample is an export of the latest version.
func latestSample(t testing.TB, kind v1alpha1.EntityKind) string {
	at := value.Timestamp(time.Unix(1e9, 0))
	if kind == v1alpha1.KindMemories {
		lasting := create("note", "Is away.", "")
		lasting.At, lasting.TTLSeconds = at, new(int32(60))
		return sample(t, kind, v1alpha1.Request{Changes: []v1alpha1.Change{lasting}})
	}
	return sample(t, kind,
		v1alpha1.Request{Redact: []v1alpha1.Redaction{{Index: new(int64(1))}}},
		v1alpha1.Request{Retract: &v1alpha1.Retraction{From: new(int64(3))}},
		v1alpha1.Request{Messages: []v1alpha1.Message{
			{Role: v1alpha1.RoleUser, Content: "five", At: at, Metadata: `{"tokens":7}`},
			{Role: v1alpha1.RoleUser, Content: "six", MetadataJSON: `{"gone":null,"ref":1234567890123456789}`},
		}})
}
