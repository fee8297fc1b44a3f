package search

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// shelf is an Index with the texts and embeddings that it was given.
type shelf struct {
	*Index
	halfLife   time.Duration
	texts      map[string]Text
	embeddings map[string]*vector.Embedding
}

func newShelf(options Options) *shelf {
	return &shelf{Index: New(options), texts: map[string]Text{}, embeddings: map[string]*vector.Embedding{}}
}

func (s *shelf) add(t Text) {
	s.texts[t.Key] = t
	s.Put(t)
}

func (s *shelf) put(key string, position int64, content string) {
	s.add(Text{Key: key, Position: position, Content: content})
}

func (s *shelf) remove(key string) {
	delete(s.texts, key)
	s.Remove(key)
}

func (s *shelf) collection() Collection {
	return Collection{
		Language: s.options.Language, HalfLife: s.halfLife,
		Match: func(lookup Lookup) (Matches, error) { return s.Match(lookup), nil },
		Read:  func(key string) (string, error) { return s.texts[key].Content, nil },
	}
}

// scanned is the same texts in a new Index for each Lookup.
func (s *shelf) scanned() Collection {
	c := s.collection()
	c.Match = func(lookup Lookup) (Matches, error) {
		options := s.options
		options.Only = &lookup
		x := New(options)
		for key, t := range s.texts {
			if e := s.embeddings[key]; e != nil {
				x.PutEmbedding(key, e)
			}
			x.Put(t)
		}
		return x.Match(lookup), nil
	}
	return c
}

func rankIn(c Collection, query Query) Ranking {
	rankings, err := Rank(query, c)
	if err != nil {
		panic(err)
	}
	return rankings[0]
}

func rank(s *shelf, query string) Ranking { return rankIn(s.collection(), Query{Text: query}) }

func first(r Ranking, limit int) (hits []Hit) {
	for hit := range r.Top(limit, nil) {
		hits = append(hits, hit)
	}
	return hits
}

func indexOf(options Options, texts ...string) *shelf {
	x := newShelf(options)
	for i, text := range texts {
		x.put(strconv.Itoa(i), int64(i), text)
	}
	return x
}

func top(t testing.TB, x *shelf, query string, limit int, keep Filter) []Hit {
	t.Helper()
	var hits []Hit
	for hit, err := range rank(x, query).Top(limit, keep) {
		if err != nil {
			t.Fatal(err)
		}
		hits = append(hits, hit)
	}
	return hits
}

func keys(hits []Hit) string {
	var all []string
	for _, hit := range hits {
		all = append(all, hit.Key)
	}
	return strings.Join(all, " ")
}

func TestWordsMatchInTheirOtherForms(t *testing.T) {
	for _, c := range []struct {
		text, query string
		found       bool
	}{
		{"仓库周五盘点库存", "盘点", true},
		{"我的猫很可爱", "猫", true},
		{"用Kubernetes部署", "kubernetes", true},
		{"東京のコーヒーショップ", "ｺｰﾋｰ", true},
		{"서울에서 삽니다", "서울", true},
		{"ฉันชอบกินข้าว", "ข้าว", true},
		{"МОСКВА зимой", "москва", true},
		{"She was painting", "paints", true},
		{"Alice’s dog", "ALICE", true},
		{"Cafe\u0301 in Zürich", "café", true},
		{"Café in Zürich", "zurich", true},
		{`get_user_details({"id":"mia_li_3668"})`, "3668", true},
		{"mail bob@example.com", "example", true},
		{"rolled back 🚀", "🚀", true},
		{"bad \xff bytes", "bytes", true},
		{"costs 3.14", "3.14", true},
		{"costs 3.14", "14", false},
		{"the pump", "the", false},
		{"don’t stop", "don't", false},
		{"the pump", `pum* OR "(`, false},
		{"", "", false},
	} {
		if found := len(top(t, indexOf(Options{}, c.text), c.query, 1, nil)) == 1; found != c.found {
			t.Errorf("%q in %q: found is %v; terms %q", c.query, c.text, found, english.terms(c.text))
		}
	}
}

func TestTheBestMatchComesFirstAndTiesKeepTheirOrder(t *testing.T) {
	texts := append(slices.Repeat([]string{"valve"}, 50), "brass valve")
	if got := keys(top(t, indexOf(Options{}, texts...), "brass valve", 3, nil)); got != "50 0 1" {
		t.Errorf("got %s", got)
	}
}

func TestAScoreIsBM25(t *testing.T) {
	hits := top(t, indexOf(Options{}, "pump pump", "valve", "tank tank tank"), "pump", math.MaxInt, nil)
	want := math.Log(1+2.5/1.5) * 2 * 1.9 / (2 + 0.9*(0.6+0.4*2/2))
	if len(hits) != 1 || math.Abs(hits[0].Score-want) > 1e-6 {
		t.Errorf("got %v, want one hit with %f", hits, want)
	}
}

func TestAMessageGainsOnlyFromNeighboursThatAreSearched(t *testing.T) {
	x := indexOf(Options{Conversation: true}, "hello", "hi", "fine", "which city?", "Lyon", "nice", "bye")
	if got := keys(top(t, x, "city", 10, nil)); got != "3 4 2 1 5" {
		t.Errorf("got %s", got)
	}
	if got := top(t, x, "city", 10, func(_ string, position int64) (bool, error) { return position != 3, nil }); len(got) != 0 {
		t.Errorf("without the one match: got %v", got)
	}
}

func TestAConversationWithGapsRanksAsIfTheyWereClosed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, texts := newShelf(Options{Conversation: true}), map[int64]string{}
		positions := rapid.Map(rapid.Int64Range(0, 30), func(n int64) int64 { return n + n/20*1e11 })
		for _, position := range rapid.SliceOfN(positions, 1, 80).Draw(t, "positions") {
			key := strconv.FormatInt(position, 10)
			if texts[position] = rapid.SampledFrom([]string{"", "city", "lyon city", "bye"}).Draw(t, "text"); texts[position] == "" {
				delete(texts, position)
				x.remove(key)
			} else {
				x.put(key, position, texts[position])
			}
		}
		closed, order := newShelf(Options{Conversation: true}), slices.Sorted(maps.Keys(texts))
		for i, position := range order {
			closed.put(strconv.Itoa(i), int64(i), texts[position])
		}
		var got, want []string
		for hit := range rank(x, "city").Top(100, nil) {
			got = append(got, fmt.Sprint(hit.Key, hit.Score))
		}
		for hit := range rank(closed, "city").Top(100, nil) {
			place, _ := strconv.Atoi(hit.Key)
			want = append(want, fmt.Sprint(strconv.FormatInt(order[place], 10), hit.Score))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAFilterIsAskedOnlyAsFarAsNeededAndItsErrorIsReturned(t *testing.T) {
	x, asked := indexOf(Options{}, slices.Repeat([]string{"valve"}, 2000)...), 0
	got := keys(top(t, x, "valve", 2, func(_ string, position int64) (bool, error) {
		asked++
		return position >= 700, nil
	}))
	if got != "700 701" || asked != 702 {
		t.Errorf("got %s after %d questions", got, asked)
	}
	var failure error
	for _, err := range rank(x, "valve").Top(1, func(string, int64) (bool, error) { return true, errors.ErrUnsupported }) {
		failure = err
	}
	if !errors.Is(failure, errors.ErrUnsupported) {
		t.Errorf("got %v", failure)
	}
}

// prose draws words of which a few are very common and most are rare.
func prose(random *rand.Rand, vocabulary uint64, words int) string {
	zipf := rand.NewZipf(random, 1.1, 2, vocabulary)
	var text strings.Builder
	for range words {
		fmt.Fprintf(&text, "w%d ", zipf.Uint64())
	}
	return text.String()
}

func TestAnAnswerDoesNotDependOnHistory(t *testing.T) {
	for _, conversation := range []bool{false, true} {
		random, x := rand.New(rand.NewPCG(1, 2)), newShelf(Options{Conversation: conversation, Embeddings: true})
		x.halfLife = time.Hour
		for step := range 3000 {
			at := random.Int64N(90)
			switch key := fmt.Sprint(at); random.IntN(5) {
			case 0:
				x.remove(key)
				x.embed(key)
			case 1, 2:
				written := time.Unix(random.Int64N(20_000), 0)
				x.add(Text{key, at, prose(random, 30, random.IntN(8)), written, written})
			default:
				x.embed(key)
			}
			if random.IntN(4) == 0 {
				x.Pack()
			}
			if step%10 > 0 {
				continue
			}
			query := Query{Text: prose(random, 30, 3)}
			if step%20 == 0 {
				query = byMeaning(query.Text)
			}
			got, want := rankIn(x.collection(), query), rankIn(x.scanned(), query)
			if !slices.Equal(first(got, 20), first(want, 20)) || got.Unembedded() != want.Unembedded() {
				t.Fatalf("step %d: got %v, want %v", step, first(got, 20), first(want, 20))
			}
		}
		if len(x.documents) > 2*len(x.texts) {
			t.Errorf("%d documents are kept for %d texts", len(x.documents), len(x.texts))
		}
	}
}

func TestAFilteredConversationRanksAsIfEveryMessageWereChecked(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	texts := make([]string, 500)
	for i := range texts {
		texts[i] = prose(random, 100, 4)
	}
	x := indexOf(Options{Conversation: true}, texts...)
	for every := range int64(40) {
		query := prose(random, 100, 2)
		keep := func(_ string, position int64) (bool, error) { return position%(every+1) == 0, nil }
		all := top(t, x, query, len(texts), keep)
		if got := top(t, x, query, 5, keep); !slices.Equal(got, all[:min(5, len(all))]) {
			t.Fatalf("got %v, want the start of %v", got, all)
		}
	}
}

func TestALongRunGivesShortTerms(t *testing.T) {
	for _, unit := range []string{"a", "_", "a.", "1,", "語", "\u0301", "é", "'", "🇫", "ア"} {
		for _, term := range english.terms(strings.Repeat(unit, 100_000/len(unit))) {
			if len(term) > maxWordBytes {
				t.Fatalf("a run of %q has a term of %d bytes", unit, len(term))
			}
		}
	}
}

func fill(options Options, texts int) *shelf {
	random, x := rand.New(rand.NewPCG(5, 6)), newShelf(options)
	for i := range texts {
		x.put(strconv.Itoa(i), int64(i), prose(random, 20_000, 25))
	}
	return x
}

func TestBytesIsCloseToTheMemoryHeld(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pool of analysers
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, embeddings := range []bool{false, true} {
		before := heap()
		x := fill(Options{Embeddings: embeddings}, 10_000)
		for key := range x.texts {
			if embeddings {
				x.embed(key)
			}
		}
		x.texts, x.embeddings = nil, nil
		if held := heap() - before; held > x.Bytes()*5/4 || held < x.Bytes()*3/4 {
			t.Errorf("the heap grew by %d bytes, and Bytes says %d", held, x.Bytes())
		}
	}
}

func BenchmarkSearchOf100000(b *testing.B) {
	for _, conversation := range []bool{false, true} {
		x := fill(Options{Conversation: conversation}, 100_000)
		for _, query := range []string{"w0 w1 w2", "w20 w300 w4000"} {
			b.Run(fmt.Sprintf("conversation=%v/%s", conversation, query), func(b *testing.B) {
				for b.Loop() {
					top(b, x, query, 10, nil)
				}
				b.ReportMetric(float64(x.Bytes())/100_000, "B/text")
			})
		}
	}
}
