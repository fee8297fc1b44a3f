package search

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	data "github.com/mnemo-operator/mnemo/internal/testing/corpus"
	"github.com/mnemo-operator/mnemo/internal/testing/embedmock"
)

const mockModel vector.Digest = 1

func vectorOf(text string) vector.Vector {
	var numbers []float64
	for _, n := range embedmock.Embed("", text, 0) {
		numbers = append(numbers, float64(n))
	}
	v, _ := vector.Quantize(numbers)
	return v
}

func byMeaning(text string) Query { return Query{text, &Meaning{mockModel, vectorOf(text), 0.3}} }

// embed gives each key the embedding of its present text, or takes it away if it has none.
func (s *shelf) embed(keys ...string) {
	for _, key := range keys {
		var e *vector.Embedding
		for _, part := range vector.Parts(s.texts[key].Content) {
			if e == nil {
				e = &vector.Embedding{Model: mockModel, Text: vector.DigestOf(s.texts[key].Content)}
			}
			e.Parts = append(e.Parts, vectorOf(part))
		}
		s.embeddings[key] = e
		s.PutEmbedding(key, e)
	}
}

// embedded has some texts, and after them a number of others that have nothing to do with anything.
func embedded(options Options, others int, texts ...string) *shelf {
	for i := range others {
		texts = append(texts, fmt.Sprintf("valve v%d on shelf s%d", i, i%7))
	}
	options.Embeddings = true
	s := indexOf(options, texts...)
	for key := range s.texts {
		s.embed(key)
	}
	return s
}

func TestMeaningFindsWhatSharesNoWordAndNothingElse(t *testing.T) {
	for _, others := range []int{0, 5, 200} {
		s := embedded(Options{}, others, "Is allergic to peanuts.")
		hits := first(rankIn(s.collection(), byMeaning("what snacks can I have?")), 10)
		if keys(hits) != "0" || hits[0].Words != 0 || hits[0].Meaning != hits[0].Score {
			t.Errorf("among %d: got %v", others, hits)
		}
		if hits := first(rankIn(s.collection(), byMeaning("zebra")), 10); len(hits) != 0 {
			t.Errorf("among %d: got %v for a query about nothing", others, hits)
		}
	}
}

func TestAWeakWordDoesNotOutrankMeaning(t *testing.T) {
	s := embedded(Options{}, 200, append([]string{"Is allergic to peanuts."}, slices.Repeat([]string{"Ann can swim"}, 20)...)...)
	if hits := first(rankIn(s.collection(), byMeaning("what snacks can I have?")), 1); keys(hits) != "0" {
		t.Errorf("got %v", hits)
	}
}

func TestTextsThatAllMeanTheSameAreAllFound(t *testing.T) {
	s := embedded(Options{}, 0, slices.Repeat([]string{"peanuts"}, 50)...)
	if hits := first(rankIn(s.collection(), byMeaning("snacks")), 100); len(hits) != 50 {
		t.Errorf("got %d hits", len(hits))
	}
}

func TestALongTextIsFoundByOneOfItsParts(t *testing.T) {
	s := embedded(Options{}, 50, strings.Repeat("Nothing happened. ", 500)+strings.Repeat("Pedals to work. ", 70))
	if hits := first(rankIn(s.collection(), byMeaning("bicycle")), 10); keys(hits) != "0" {
		t.Errorf("got %v", hits)
	}
}

func TestAnEmbeddingCountsOnlyForItsOwnTextAndModel(t *testing.T) {
	s := embedded(Options{}, 3, "peanuts", " ")
	otherModel, otherLength := byMeaning("snacks"), byMeaning("snacks")
	otherModel.Meaning.Model++
	otherLength.Meaning.Vector, _ = vector.Quantize([]float64{1, 1})
	otherLength.Meaning.Floor = -1
	for _, query := range []Query{otherModel, otherLength} {
		if r := rankIn(s.collection(), query); len(first(r, 10)) != 0 || r.Unembedded() != 4 {
			t.Errorf("got %v, and %d without a vector", first(r, 10), r.Unembedded())
		}
	}
	s.put("0", 0, "a doctor")
	if r := rankIn(s.collection(), byMeaning("snacks")); len(first(r, 10)) != 0 || r.Unembedded() != 1 {
		t.Errorf("after an update: got %v, and %d without a vector", first(r, 10), r.Unembedded())
	}
}

func TestATextWithoutItsVectorYetIsNotOutranked(t *testing.T) {
	s := embedded(Options{}, 50, "bicycle shed door hinge")
	s.put("new", 99, "bicycle")
	if hits := first(rankIn(s.collection(), byMeaning("bicycle")), 10); keys(hits) != "new 0" {
		t.Errorf("got %v", hits)
	}
}

func TestTheScoreOfAMessageIsTheSumOfItsParts(t *testing.T) {
	s := embedded(Options{Conversation: true}, 40, "any snacks?", "no", "peanuts", "fine")
	hits := first(rankIn(s.collection(), byMeaning("snacks")), 10)
	for _, hit := range hits {
		if math.Abs(hit.Words+hit.Meaning-hit.Score) > 1e-6 || hit.Meaning <= 0 {
			t.Errorf("got %+v", hit)
		}
	}
	if len(hits) != 5 {
		t.Errorf("got %v, want the two messages and those within two of them", hits)
	}
}

func TestCollectionsRankAsIfTheyWereOne(t *testing.T) {
	texts := []string{"peanuts and tea", "green tea", "snacks at noon", "tea with the doctor"}
	whole, parts := embedded(Options{}, 60, texts...), []*shelf{newShelf(Options{Embeddings: true}), newShelf(Options{Embeddings: true})}
	for key, text := range whole.texts {
		parts[text.Position%2].add(text)
		parts[text.Position%2].embed(key)
	}
	rankings, err := Rank(byMeaning("tea snacks"), parts[0].collection(), parts[1].collection())
	if err != nil {
		t.Fatal(err)
	}
	got, want := append(first(rankings[0], 10), first(rankings[1], 10)...), first(rankIn(whole.collection(), byMeaning("tea snacks")), 10)
	if len(want) != 4 || len(got) != 4 || slices.ContainsFunc(want, func(h Hit) bool { return !slices.Contains(got, h) }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFeedbackReordersHitsAndMakesNone(t *testing.T) {
	s := indexOf(Options{}, "pump pump impeller", "pump pump impeller", "pump pump impeller", "pump garden", "pump impeller", "impeller")
	if got := keys(top(t, s, "pump", 10, nil)); got != "0 1 2 4 3" {
		t.Errorf("got %s", got)
	}
}

func TestAMemoryThatSaysJustWhatWasAskedComesFirst(t *testing.T) {
	s := indexOf(Options{}, "green tea with milk, two sugars, lemon, ginger, honey and a biscuit", "green tea", "coffee")
	if got := keys(top(t, s, "green tea", 10, nil)); got != "1 0" {
		t.Errorf("got %s", got)
	}
}

func TestAScoreHalvesWithEachHalfLife(t *testing.T) {
	now, day := time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC), 24*time.Hour
	s := newShelf(Options{})
	s.add(Text{"ghent", 0, "Lives there.", now.Add(-60 * day), now})
	s.add(Text{"bruges", 1, "Lives there.", now, now})
	s.add(Text{"planned", 2, "Lives there.", now.Add(3000 * day), now.Add(-30 * day)})
	s.add(Text{"ancient", 3, "Lives there.", time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC), now})
	if got := keys(top(t, s, "lives", 10, nil)); got != "ghent bruges planned ancient" {
		t.Errorf("without one: got %s", got)
	}
	s.halfLife = 30 * day
	hits := top(t, s, "lives", 10, nil)
	if keys(hits) != "bruges planned ghent ancient" || hits[0].Score != 2*hits[1].Score || hits[0].Score != 4*hits[2].Score {
		t.Errorf("got %v", hits)
	}
}

func TestRecallAt10OnLoCoMo(t *testing.T) {
	for withAt, least := range map[bool]float64{false: 0.76, true: 0.77} {
		questions, recall := 0, 0.0
		for _, dialogue := range data.Dialogues(t) {
			s := newShelf(Options{Conversation: true})
			for i, turn := range dialogue.Turns {
				text := Text{Key: fmt.Sprint(i), Position: int64(i), Content: turn.Text}
				if withAt {
					text.At = turn.At
				}
				s.add(text)
			}
			for _, q := range dialogue.Questions {
				var positions []int
				for _, hit := range top(t, s, q.Text, 10, nil) {
					positions = append(positions, int(hit.Position))
				}
				questions, recall = questions+1, recall+q.Recall(dialogue.Turns, positions)
			}
		}
		t.Logf("With at %v, Recall@10 is %.4f over %d questions", withAt, recall/float64(questions), questions)
		if questions != 759 || recall/759 < least {
			t.Errorf("want at least %.2f over 759 questions", least)
		}
	}
}

func TestReplacedVectorsGiveBackTheirMemory(t *testing.T) {
	s := embedded(Options{}, 1000, "Is allergic to peanuts.")
	query, before := byMeaning("snacks on shelf s3"), s.Bytes()
	want := first(rankIn(s.collection(), query), 20)
	for range 3 {
		for key := range s.texts {
			if s.embed(key); s.Bytes() > before*5/4 {
				t.Fatalf("the Index has grown from %d to %d bytes", before, s.Bytes())
			}
		}
	}
	got := first(rankIn(s.collection(), query), 20)
	if !slices.Equal(got, want) || !slices.Equal(got, first(rankIn(s.scanned(), query), 20)) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAConversationOrdersItsMessagesByTheScoresThatTheyGet(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	texts := make([]string, 500)
	for i := range texts {
		texts[i] = prose(random, 200, 1+random.IntN(6)) + strings.Repeat("?", random.IntN(2))
	}
	s := embedded(Options{Conversation: true}, 0, texts...)
	for range 20 {
		text := prose(random, 200, 2)
		for _, query := range []Query{{Text: text}, byMeaning(text)} {
			r := rankIn(s.collection(), query)
			for at := 0; r.conversation != nil && at < len(texts); at++ {
				if want, _ := r.conversation.score(at, nil); r.scores[at] != want {
					t.Fatalf("%q orders message %d by %v, and scores it %v", text, at, r.scores[at], want)
				}
			}
		}
	}
}
