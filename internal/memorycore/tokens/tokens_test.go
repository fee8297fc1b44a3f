package tokens

import (
	"math"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
)

func TestTextCountsInO200kBase(t *testing.T) {
	// cl100k_base has 9 tokens for the greeting.
	for text, want := range map[string]int{"": 0, "hello world": 2, "2 + 2 = 4": 7, "お誕生日おめでとう": 8} {
		if got := countText(text, math.MaxInt); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestChunksDoNotChangeTheCountOfRealText(t *testing.T) {
	for _, chat := range corpus.Chats(t) {
		for i, m := range chat.Messages {
			if text := transcript.Derive(m).Text(); len(text) > chunkBytes {
				if want, _ := encoding().Count(text); countText(text, math.MaxInt) != want {
					t.Errorf("%s, message %d: got %d, want %d", chat.Name, i, countText(text, math.MaxInt), want)
				}
			}
		}
	}
}

func TestALongRunIsCountedInBoundedPieces(t *testing.T) {
	for _, unit := range []string{"a", "A", " ", "=", "語"} {
		run := strings.Repeat(unit, 100_000/len(unit))
		if end := chunkEnd(run); end > chunkBytes || end < chunkBytes/2 || end%len(unit) != 0 {
			t.Errorf("a run of %q is cut at %d", unit, end)
		}
		if got, tenth := countText(run, math.MaxInt), countText(run[:10_000/len(unit)*len(unit)], math.MaxInt); got < tenth*9 || got > tenth*11 {
			t.Errorf("a run of %q has %d tokens, and a tenth of it %d", unit, got, tenth)
		}
	}
}

func TestAnImageCountsTheSameWhateverItsSize(t *testing.T) {
	m := v1alpha1.Message{Format: v1alpha1.FormatAnthropic, JSON: `{"role":"user","content":[{"type":"text","text":"hello world"},` +
		`{"type":"image","source":{"type":"base64","data":"` + strings.Repeat("QUJD", 50_000) + `"}}]}`}
	if got, want := Message(m), perMessage+2+PerMedia; got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

func BenchmarkRunOf500KB(b *testing.B) {
	for _, unit := range []string{"a", "A", " ", "\n", "=", "語"} {
		run := strings.Repeat(unit, 500_000/len(unit))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				countText(run, math.MaxInt)
			}
		})
	}
}
