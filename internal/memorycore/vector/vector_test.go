package vector

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

func TestQuantisingKeepsACosineToTwoPlaces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		a, b := make([]float64, 384), make([]float64, 384)
		var ab, aa, bb float64
		for i := range a {
			a[i] = random.NormFloat64() * 1e-9
			b[i] = a[i]*1e12 + random.NormFloat64()*1e3
			ab, aa, bb = ab+a[i]*b[i], aa+a[i]*a[i], bb+b[i]*b[i]
		}
		x, _ := Quantize(a)
		y, _ := Quantize(b)
		if got, want := float64(x.Cosine(y)), ab/math.Sqrt(aa*bb); math.Abs(got-want) > 0.005 {
			t.Fatalf("got %f, want %f", got, want)
		}
	}
	for _, numbers := range [][]float64{nil, {0, 0}, {1, math.NaN()}, {math.Inf(1)}, append(make([]float64, MaxDimensions), 1)} {
		if _, ok := Quantize(numbers); ok {
			t.Errorf("%d numbers with no use have a direction", len(numbers))
		}
	}
}

func TestPartsHoldAllOfATextAndNoneIsBlankLongOrBroken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"word", " ", ". ", "\n", "語", "。", "🚀", "\u3000"}), 0, 200).Draw(t, "text"), "")
		limit := rapid.IntRange(4, 60).Draw(t, "limit")
		parts := Split(text, limit)
		for _, part := range parts {
			if strings.TrimSpace(part) == "" || len(part) > limit || !utf8.ValidString(part) {
				t.Fatalf("the part %q", part)
			}
		}
		if strings.Join(strings.Fields(strings.Join(parts, "")), "") != strings.Join(strings.Fields(text), "") {
			t.Fatalf("got %q", parts)
		}
	})
	if embedded := strings.Join(Parts(strings.Repeat("語", 1<<20)), ""); len(embedded) != maxTextBytes-1 {
		t.Errorf("%d bytes of a huge text are embedded", len(embedded))
	}
}

func TestAnEmbeddingIsReadBackAndAlwaysFitsAPage(t *testing.T) {
	v, _ := Quantize([]float64{-1, 0.5, 0})
	e := &Embedding{Model: math.MaxUint64, Text: 7, Parts: []Vector{v, v}}
	const stored = `{"model":"18446744073709551615","text":"7","parts":["gUAA","gUAA"]}`
	if entry := e.Entry("i/x"); entry.Key != "v/i/x" || entry.Value != stored || !reflect.DeepEqual(Parse(entry), e) {
		t.Errorf("got %v", entry)
	}
	for _, senseless := range []string{"", "7", `{"parts":[]}`, `{"parts":[""]}`, `{"parts":["AAAA"]}`, `{"parts":["gUAA","gQ=="]}`} {
		if got := Parse(journal.Entry{Value: senseless}); got != nil {
			t.Errorf("%s gave %v", senseless, got)
		}
	}
	longest, _ := Quantize(append(make([]float64, MaxDimensions-1), 1))
	for e.Parts = nil; len(e.Parts) < 1000; {
		e.Parts = append(e.Parts, longest)
	}
	if size := e.Entry("i/x").Size(); size > 1100<<10 {
		t.Errorf("the entry has %d bytes", size)
	}
}
