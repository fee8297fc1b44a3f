package archive_test

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// mixture is a JSON string of about size bytes, made of pieces in a random order. An empty piece is a random letter.
func mixture(size int, pieces ...string) string {
	random, text := rand.New(rand.NewPCG(1, 1)), []byte{'"'}
	for len(text) < size-8 {
		if piece := pieces[random.IntN(len(pieces))]; piece != "" {
			text = append(text, piece...)
		} else {
			text = append(text, 'a'+byte(random.IntN(26)))
		}
	}
	return string(text) + `"`
}

func TestEveryPageFitsEtcdWhereverItsLargeEntriesFall(t *testing.T) {
	const etcdLimit = 1536 << 10
	large := []string{
		mixture(journal.MaxHeadBytes-100, `\\u007f`),
		mixture(journal.MaxHeadBytes-100, `\\u007f`, `\\u0085`, `\\`, `\"`, "", "😀"),
		mixture(300<<10, "<", "&"),
		mixture(60<<10, "<"),
		mixture(30<<10, "<"),
	}
	updates := rapid.Custom(func(t *rapid.T) journal.Entry {
		key := rapid.StringMatching(`[a-h]`).Draw(t, "key")
		return journal.Entry{Key: key, Value: large[rapid.IntRange(0, len(large)-1).Draw(t, "value")]}
	})
	for seed := range 4 {
		s, want := newShelf(archive.DefaultShape), map[string]string{}
		for _, batch := range rapid.SliceOfN(rapid.SliceOfN(updates, 1, 3), 3, 3).Example(seed) {
			s.fold(t, batch)
			for _, entry := range batch {
				want[entry.Key] = entry.Value
			}
			for name, data := range s.pages {
				if encoded, _ := json.Marshal(data); len(encoded) > etcdLimit-4<<10 {
					t.Fatalf("seed %d: Page %s has %d bytes", seed, name, len(encoded))
				}
			}
		}
		for key, value := range want {
			if got, _, err := s.tree.Get(t.Context(), key); err != nil || got.Value != value {
				t.Fatalf("seed %d: %s has %d bytes, want %d: %v", seed, key, len(got.Value), len(value), err)
			}
		}
	}
}

func TestAPageThatFitsIsNotCompressed(t *testing.T) {
	s, text := newShelf(archive.DefaultShape), mixture(1180<<10, `\\u007f`)
	s.build(t, []journal.Entry{{Key: "a", Value: text}})
	if got := s.pages[s.tree.Root]; got != `{"format":1,"height":0}`+"\n"+`["a",`+text+"]\n" {
		t.Errorf("the Page starts with %.80q", got)
	}
}

func TestAnEntryThatNoPageCanHoldIsTooLarge(t *testing.T) {
	s := newShelf(archive.DefaultShape)
	_, err := s.Fold(t.Context(), s.tree, []journal.Entry{{Key: "a", Value: mixture(2<<20, "<")}})
	if !refusal.Is(err, v1alpha1.ReasonTooLarge) || len(s.pages) > 0 {
		t.Errorf("got %v and %d Pages", err, len(s.pages))
	}
}

func TestACompressedPageThatIsDamagedOrExpandsTooFarIsCorrupt(t *testing.T) {
	const header = `{"format":2,"encoding":"deflate+base64"}` + "\n"
	compressed := func(lines string) string {
		var out bytes.Buffer
		writer, _ := flate.NewWriter(&out, flate.BestSpeed)
		_, _ = writer.Write([]byte(lines))
		_ = writer.Close()
		return header + base64.StdEncoding.EncodeToString(out.Bytes()) + "\n"
	}
	leaf := func(size int) string {
		return `{"format":1,"height":0}` + "\n" + `["a","` + strings.Repeat("a", size) + "\"]\n"
	}
	parse := func(data string) error {
		_, err := archive.Parse(archive.Blob{Name: naming.PageName(v1alpha1.Subject{}, 1, data), Data: data})
		return err
	}
	sound := compressed(leaf(1 << 20))
	if err := parse(sound); err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string]string{
		"too long":         compressed(leaf(2 << 20)),
		"cut short":        sound[:len(sound)/2],
		"not base64":       header + "?\n",
		"compressed twice": compressed(sound),
	} {
		if err := parse(data); !refusal.Is(err, v1alpha1.ReasonCorrupt) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
