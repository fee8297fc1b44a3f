package backup_test

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

var kinds = []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript}

// drawRequest keeps to the first format, unless latest is set.
func drawRequest(t *rapid.T, e *entity, latest bool) (request v1alpha1.Request) {
	text := rapid.SampledFrom([]string{"tea", " <a&b> ", "del\x7f\u0085\ufeff", "line\n\u2028\"\\", "仓库 😀"})
	metadata := rapid.SampledFrom([]string{"", "null", "{}", "-0", `{"n":1.10,"big":12345678901234567890}`, `{"a":["\u007f","<\u2028"]}`})
	at := rapid.SampledFrom([]*metav1.Time{nil, value.Timestamp(time.Unix(1e9, 0)), value.Timestamp(time.Unix(-1e9, 0))})
	if e.kind == v1alpha1.KindTranscript {
		switch kind, index := rapid.IntRange(0, 5).Draw(t, "kind"), rapid.Int64Range(0, e.state.Count).Draw(t, "index"); {
		case kind == 0:
			return v1alpha1.Request{StartSegment: &v1alpha1.StartSegment{At: e.state.SegmentStart + 1}}
		case kind == 1 && latest:
			return v1alpha1.Request{Retract: &v1alpha1.Retraction{From: &index}}
		case kind == 2 && latest:
			return v1alpha1.Request{Redact: []v1alpha1.Redaction{{Index: &index}}}
		}
		request.Messages = say(rapid.SliceOfN(text, 0, 3).Draw(t, "texts")...)
		for i := 0; latest && i < len(request.Messages); i++ {
			request.Messages[i].At, request.Messages[i].MetadataJSON = at.Draw(t, "at"), metadata.Draw(t, "metadata")
		}
		if rapid.Bool().Draw(t, "provider") {
			request.Messages = append(request.Messages, v1alpha1.Message{Format: v1alpha1.FormatAnthropic, JSON: `{"role":"user", "content":` + value.Marshal(text.Draw(t, "text")) + `}`})
		}
		return request
	}
	for range rapid.IntRange(0, 3).Draw(t, "changes") {
		v := value.Value{Content: text.Draw(t, "text")}
		if m := metadata.Draw(t, "metadata"); m != "" {
			v.Metadata = []byte(m)
		}
		change := v1alpha1.Change{Action: v1alpha1.ActionCreate, Key: rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "key"), Value: &v1alpha1.Value{JSON: value.Marshal(v)}}
		if len(e.items) > 0 && rapid.Bool().Draw(t, "existing") {
			change.Action, change.Key, change.MemoryID = v1alpha1.ActionUpdate, "", rapid.SampledFrom(slices.Sorted(maps.Keys(e.items))).Draw(t, "id")
			if rapid.Bool().Draw(t, "delete") {
				change.Action, change.Value = v1alpha1.ActionDelete, nil
			}
		}
		if latest && change.Value != nil {
			change.At, change.TTLSeconds = at.Draw(t, "at"), rapid.Ptr(rapid.Int32Range(0, 9), true).Draw(t, "ttl")
		}
		request.Changes = append(request.Changes, change)
	}
	return request
}

func TestEveryRealHistoryRestoresToTheSameStateAndEntries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e, latest := newEntity(rapid.SampledFrom(kinds).Draw(t, "kind")), rapid.Bool().Draw(t, "latest")
		for i := range rapid.IntRange(0, 25).Draw(t, "writes") {
			request := drawRequest(t, e, latest)
			if rapid.Bool().Draw(t, "fixed") {
				request.Operation = fixed(strconv.Itoa(i))
			}
			if err := e.write(request); err != nil && !refusal.Is(err, v1alpha1.ReasonInvalid) && !refusal.Is(err, v1alpha1.ReasonTargetNotFound) {
				t.Fatal(err)
			}
		}
		got, err := restore(e.export(t), builtIn)
		if err != nil {
			t.Fatal(err)
		}
		e.state.DeclaredItems = nil
		if diff := cmp.Diff(e.state, got.state); diff != "" {
			t.Fatal(diff)
		}
		if !slices.Equal(e.sorted(), got.entries) {
			t.Fatal(cmp.Diff(e.sorted(), got.entries))
		}
	})
}

func TestAnExportRestoresAfterToolsHaveSavedItAgain(t *testing.T) {
	reencode := func(text string) string {
		var document any
		_ = json.Unmarshal([]byte(text), &document)
		sorted, _ := json.MarshalIndent(document, "", "\t")
		return string(sorted)
	}
	tools := map[string]func(string) string{
		"sorted keys and float numbers": reencode,
		"CRLF":                          func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"byte order mark":               func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return wide
		},
	}
	for _, kind := range kinds {
		for _, original := range []string{sample(t, kind), latestSample(t, kind)} {
			for name, tool := range tools {
				got, err := restore(tool(original), builtIn)
				if err != nil {
					t.Fatalf("%s, %s: %v", kind, name, err)
				}
				if diff := cmp.Diff(original, export(t, kind, got.state, got.entries)); diff != "" {
					t.Errorf("%s, %s: %s", kind, name, diff)
				}
			}
		}
	}
}

func TestAnExportCutAnywhereIsRefusedAsTruncated(t *testing.T) {
	for _, kind := range kinds {
		whole := strings.TrimSpace(sample(t, kind))
		for length := 1; length < len(whole); length++ {
			if _, err := restore(whole[:length], builtIn); !refusal.Is(err, v1alpha1.ReasonInvalid) || !strings.Contains(err.Error(), "truncated") {
				t.Fatalf("%s, cut after %q: %v", kind, whole[max(0, length-20):length], err)
			}
		}
	}
}

func TestAnExportThatLostAnyLineIsRefused(t *testing.T) {
	for _, kind := range kinds {
		lines := slices.Collect(strings.Lines(sample(t, kind)))
		for i, line := range lines {
			rest := strings.ReplaceAll(strings.Join(slices.Delete(slices.Clone(lines), i, i+1), ""), ",\n]", "\n]")
			if _, err := restore(rest, builtIn); !refusal.Is(err, v1alpha1.ReasonInvalid) {
				t.Errorf("%s, without %q: %v", kind, line, err)
			}
		}
	}
}

type endless byte

func (b endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(b)
	}
	return len(p), nil
}

func TestReadingStopsAtAnEndlessValueAndAtTheInputsOwnError(t *testing.T) {
	read := func(rest io.Reader) error {
		_, err := backup.Open(io.MultiReader(strings.NewReader(`{"version":2,"id":"`), rest))
		return err
	}
	if err := read(endless('a')); !refusal.Is(err, v1alpha1.ReasonTooLarge) {
		t.Errorf("an endless string: %v", err)
	}
	if err := read(iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a broken pipe: %v", err)
	}
}

func TestEntriesAreKeptAsTheyAreRead(t *testing.T) {
	items, _, _ := strings.Cut(sample(t, v1alpha1.KindMemories), `"receipts"`)
	in := io.MultiReader(strings.NewReader(items), iotest.ErrReader(io.ErrClosedPipe))
	if got, err := restoreFrom(in, builtIn); len(got.entries) != 3 || err == nil {
		t.Errorf("kept %d items before the input failed with %v; want 3", len(got.entries), err)
	}
}

// Whatever is accepted must give a buildable archive whose own export is accepted unchanged.
func FuzzRestore(f *testing.F) {
	for _, kind := range kinds {
		f.Add(sample(f, kind))
		f.Add(newEntity(kind).export(f))
	}
	for _, c := range refusals(f) {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := restore(text, builtIn)
		if err != nil {
			if _, definite := errors.AsType[*refusal.Error](err); !definite {
				t.Fatalf("not a refusal: %v", err)
			}
			return
		}
		if !slices.Equal(first.entries, journal.Latest(first.entries)) {
			t.Fatal("the entries are not in strict key order")
		}
		second, err := restore(export(t, first.kind, first.state, first.entries), builtIn)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(first, second, cmp.AllowUnexported(restored{})); diff != "" {
			t.Fatal(diff)
		}
	})
}
