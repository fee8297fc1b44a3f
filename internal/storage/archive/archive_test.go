package archive_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// tiny makes a deep tree of a few dozen entries.
var tiny = archive.Shape{LeafBytes: 80, RootBytes: 50, BufferBytes: 70, Fanout: 3}

// shelf keeps Pages in memory and counts the traffic.
type shelf struct {
	archive.Writer
	tree           archive.Tree
	pages          map[string]string
	reads, written int
}

func newShelf(shape archive.Shape) *shelf {
	s := &shelf{pages: map[string]string{}}
	s.Writer = archive.Writer{Shape: shape, Save: func(page archive.Blob) error {
		s.pages[page.Name] = page.Data
		s.written += len(page.Data)
		return nil
	}}
	s.tree.Load = func(_ context.Context, name string) (*archive.Node, error) {
		s.reads++
		if _, found := s.pages[name]; !found {
			return nil, archive.Missing(name)
		}
		return archive.Parse(archive.Blob{Name: name, Data: s.pages[name]})
	}
	return s
}

type fataler interface{ Fatal(...any) }

// fold also sweeps, so that a Page which is needed but not listed as in use goes missing.
func (s *shelf) fold(t fataler, updates []journal.Entry) {
	var err error
	if s.tree.Root, err = s.Fold(context.Background(), s.tree, updates); err != nil {
		t.Fatal(err)
	}
	s.tree.Cut = nil
	used := map[string]string{}
	for name, err := range s.tree.Pages(context.Background()) {
		if used[name] = s.pages[name]; err != nil {
			t.Fatal(err)
		}
	}
	s.pages = used
}

func (s *shelf) build(t fataler, entries []journal.Entry) {
	builder := archive.Builder{Writer: s.Writer}
	for _, entry := range entries {
		if err := builder.Add(entry); err != nil {
			t.Fatal(err)
		}
	}
	var err error
	if s.tree.Root, err = builder.Finish(); err != nil {
		t.Fatal(err)
	}
}

func TestAnArchiveAgreesWithAMapAndKeepsNoErasedValue(t *testing.T) {
	keys := rapid.StringMatching(`[a-h][a-h]`)
	rapid.Check(t, func(t *rapid.T) {
		s, model, versions := newShelf(tiny), map[string]string{}, map[string][]string{}
		var erased []string
		serial := 0
		update := func(t *rapid.T, key string, remove bool) journal.Entry {
			if remove {
				erased = append(erased, versions[key]...)
				delete(model, key)
				delete(versions, key)
				return journal.Entry{Key: key, Erase: true}
			}
			serial++
			model[key] = fmt.Sprintf(`"v%d%s"`, serial, strings.Repeat(".", rapid.SampledFrom([]int{0, 0, 9, 120}).Draw(t, "padding")))
			versions[key] = append(versions[key], model[key])
			return journal.Entry{Key: key, Value: model[key]}
		}
		var first []journal.Entry
		for _, key := range rapid.SliceOf(keys).Draw(t, "restored") {
			first = append(first, update(t, key, false))
		}
		s.build(t, journal.Latest(first))

		for range rapid.IntRange(1, 30).Draw(t, "folds") {
			var updates []journal.Entry
			removals := rapid.SampledFrom([]int{0, 0, 2, 9}).Draw(t, "removals")
			for _, key := range rapid.SliceOfN(keys, 1, 40).Draw(t, "keys") {
				updates = append(updates, update(t, key, rapid.IntRange(0, 9).Draw(t, "die") < removals))
			}
			ends := slices.Sorted(slices.Values(rapid.SliceOfNDistinct(keys, 0, 4, rapid.ID).Draw(t, "cut")))
			for ; len(ends) > 1; ends = ends[2:] {
				span := journal.Span{From: ends[0], To: ends[1]}
				s.tree.Cut = append(s.tree.Cut, span)
				for _, key := range slices.Sorted(maps.Keys(model)) {
					if span.Holds(key) {
						update(t, key, true)
					}
				}
			}
			from, to := keys.Draw(t, "from"), keys.Draw(t, "to")
			wantScan(t, s.tree, from, to, journal.Latest(updates), model)
			s.fold(t, updates)
			wantScan(t, s.tree, "", "~", nil, model)
			if got, found, err := s.tree.Get(t.Context(), from); err != nil || got.Value != model[from] || found != (model[from] != "") {
				t.Fatalf("%s is %v, %v; want %s", from, got, err, model[from])
			}
			stored := strings.Join(slices.Collect(maps.Values(s.pages)), "")
			if at := slices.IndexFunc(erased, func(text string) bool { return strings.Contains(stored, text) }); at >= 0 {
				t.Fatalf("a Page in use holds the erased %s", erased[at])
			}
		}
	})
}

func wantScan(t *rapid.T, tree archive.Tree, from, to string, recent []journal.Entry, model map[string]string) {
	var got, want []string
	for entry, err := range tree.Scan(t.Context(), from, to, recent) {
		if got = append(got, entry.Key+entry.Value); err != nil {
			t.Fatal(err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(model)) {
		if from <= key && key < to {
			want = append(want, key+model[key])
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("from %q to %q: got %v, want %v", from, to, got, want)
	}
	for entry, err := range tree.ScanBackward(t.Context(), from, to, recent) {
		if last := len(want) - 1; err != nil || last < 0 || want[last] != entry.Key+entry.Value {
			t.Fatalf("backward from %q to %q: got %v, %v, want the last of %v", to, from, entry, err, want)
		}
		want = want[:len(want)-1]
	}
	if len(want) > 0 {
		t.Fatalf("backward from %q to %q: %v are missing", to, from, want)
	}
}

func numbered(count, valueBytes int) []journal.Entry {
	entries := make([]journal.Entry, count)
	for i := range entries {
		entries[i] = journal.Entry{Key: fmt.Sprintf("i/%036d", i), Value: `"` + strings.Repeat("x", valueBytes) + `"`}
	}
	return entries
}

func TestALargeArchiveCostsFewReadsAndSharesItsRewrites(t *testing.T) {
	const folds, perFold = 600, 8
	entries, s := numbered(100_000, 260), newShelf(archive.DefaultShape)
	s.build(t, entries)
	s.written = 0
	random := rand.New(rand.NewPCG(1, 2))
	for range folds {
		var updates []journal.Entry
		for range perFold {
			updates = append(updates, entries[random.IntN(len(entries))])
		}
		var err error
		if s.tree.Root, err = s.Fold(t.Context(), s.tree, updates); err != nil {
			t.Fatal(err)
		}
	}
	if each := s.written / (folds * perFold); each > 16<<10 {
		t.Errorf("a scattered update writes %d bytes of Pages", each)
	}
	s.reads = 0
	if _, found, err := s.tree.Get(t.Context(), entries[54_321].Key); !found || s.reads > 4 {
		t.Errorf("a lookup gave %t, %v after %d reads", found, err, s.reads)
	}
}

func TestACutIsSkippedAndFoldedWithoutReadingIt(t *testing.T) {
	entries, s := numbered(100_000, 260), newShelf(archive.DefaultShape)
	s.build(t, entries)
	s.tree.Cut, s.reads = []journal.Span{{From: entries[10].Key, To: entries[99_990].Key}}, 0
	count := 0
	for _, err := range s.tree.ScanBackward(t.Context(), "", "~", nil) {
		if count++; err != nil {
			t.Fatal(err)
		}
	}
	if _, err := s.Fold(t.Context(), s.tree, nil); err != nil || count != 20 || s.reads > len(s.pages)/10 {
		t.Errorf("a scan of %d entries and a fold made %d reads: %v", count, s.reads, err)
	}
}

func TestAMissingOrAlteredPageIsCorruptAndNeverAShorterAnswer(t *testing.T) {
	s := newShelf(tiny)
	s.build(t, numbered(20, 1))
	whole := s.pages
	for name, data := range whole {
		for _, damage := range []func(){func() { delete(s.pages, name) }, func() { s.pages[name] = data + " " }} {
			s.pages = maps.Clone(whole)
			damage()
			var last error
			for _, last = range s.tree.Scan(t.Context(), "", "~", nil) {
				continue
			}
			if !refusal.Is(last, v1alpha1.ReasonCorrupt) || !strings.Contains(last.Error(), name) {
				t.Errorf("damage to %s gave %v", name, last)
			}
		}
	}
}

func FuzzAPageIsReadOrCalledCorrupt(f *testing.F) {
	f.Add(`{"format":1,"height":0}` + "\n" + `["a",1]` + "\n" + `["b",{"c":"]"}]` + "\n")
	f.Add(`{"format":1,"height":1,"children":[{"from":"z","page":"p"},{"from":"c","page":"p"},{"from":"a","page":"p"}]}` + "\n" + `["b",1]` + "\n")
	f.Add(`{"format":1,"height":3}`)
	f.Add(`{"format":2,"height":0}` + "\n" + `["b",1]` + "\n" + `["a",`)
	f.Fuzz(func(t *testing.T, data string) {
		s := newShelf(tiny)
		s.tree.Root = naming.PageName(v1alpha1.Subject{}, 1, data)
		s.pages[s.tree.Root] = data
		check := func(err error) {
			if err != nil && !refusal.Is(err, v1alpha1.ReasonCorrupt) {
				t.Fatal(err)
			}
		}
		for entry, err := range s.tree.Scan(t.Context(), "", "~", nil) {
			if check(err); err == nil && !strings.Contains(data, `["`+entry.Key+`",`+entry.Value+"]\n") {
				t.Fatalf("%+v is not in the Page", entry)
			}
		}
		_, err := s.Fold(t.Context(), s.tree, numbered(5, 30))
		check(err)
	})
}
