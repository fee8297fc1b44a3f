package archive_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

func TestALargeLeafIsWrittenOnceAndReadOnlyForItsOwnKey(t *testing.T) {
	keys, padding := rapid.StringMatching(`[a-d][a-d]`), strings.Repeat(".", 1600<<10)
	rapid.Check(t, func(t *rapid.T) {
		s, model := newShelf(tiny), map[string]string{}
		s.Large = true
		load, save := s.tree.Load, s.Save
		var loaded, saved, serial int
		s.tree.Load = func(ctx context.Context, name string) (*archive.Node, error) {
			if naming.IsLarge(name) {
				loaded++
			}
			return load(ctx, name)
		}
		s.Save = func(page archive.Blob) error {
			if naming.IsLarge(page.Name) {
				saved++
			}
			return save(page)
		}
		isLarge := func(text string) bool { return len(text) > len(padding) }
		for range 6 {
			var updates []journal.Entry
			loaded, saved = 0, 0
			large := 0
			for _, key := range rapid.SliceOfNDistinct(keys, 1, 6, rapid.ID).Draw(t, "keys") {
				serial++
				switch model[key] = fmt.Sprintf(`"%020d"`, serial); rapid.IntRange(0, 12).Draw(t, "die") {
				case 10, 11:
					delete(model, key)
				case 12:
					model[key], large = fmt.Sprintf(`"%d%s"`, serial, padding), large+1
				}
				updates = append(updates, journal.Entry{Key: key, Value: model[key], Erase: true})
			}
			if ends := slices.Sorted(slices.Values(rapid.SliceOfNDistinct(keys, 0, 2, rapid.ID).Draw(t, "cut"))); len(ends) == 2 {
				s.tree.Cut = []journal.Span{{From: ends[0], To: ends[1]}}
				maps.DeleteFunc(model, func(key, _ string) bool { return s.tree.Cut[0].Holds(key) })
			}
			s.fold(t, updates)
			key := keys.Draw(t, "read")
			got, _, err := s.tree.Get(t.Context(), key)
			if err != nil || got.Value != model[key] || saved > large || (loaded > 0) != isLarge(model[key]) {
				t.Fatalf("%s is %.30q (%v), after %d large Pages were read and %d of %d written", key, got.Value, err, loaded, saved, large)
			}
		}
		wantScan(t, s.tree, "", "~", nil, model)
		if inUse, want := len(slices.DeleteFunc(slices.Collect(maps.Values(s.pages)), func(data string) bool { return !isLarge(data) })), len(slices.DeleteFunc(slices.Collect(maps.Values(model)), func(text string) bool { return !isLarge(text) })); inUse != want {
			t.Fatalf("%d large Pages are in use for %d values", inUse, want)
		}
	})
}
