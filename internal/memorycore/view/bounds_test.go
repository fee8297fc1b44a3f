package view_test

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// numbered has count items with the content x, and the keys 0, 1, 2 and so on.
func numbered(count int) *shelf {
	s := &shelf{}
	for i := range count {
		key := strconv.Itoa(i)
		s.items = append(s.items, view.Item{Key: key, MemoryID: "id-" + key, Value: value.Value{Content: "x"}})
	}
	return s
}

// padded returns an item with size more bytes, which are its own and count no tokens.
func padded(item view.Item, size int) view.Item {
	padding := strings.Repeat("p", size)
	if item.Message == nil {
		item.Value.Metadata = []byte(`"` + padding + `"`)
		return item
	}
	m := *item.Message
	if m.Format == "" {
		m.Message = v1alpha1.Message{Format: v1alpha1.FormatOpenAIChat, JSON: `{"role":"user","content":"x"}`}
	}
	m.JSON = `{"padding":"` + padding + `",` + m.JSON[1:]
	return view.MessageItem(m)
}

// captureOver captures, as the manager does, a View that names one source several times with the same fields.
func captureOver(t *testing.T, source view.Source, times int, fields, rest string) (v1alpha1.Capture, error) {
	t.Helper()
	v := parse(t, single(source, fields, rest))
	for i := 1; i < times; i++ {
		v.Spec.Sources = append(v.Spec.Sources, v.Spec.Sources[0])
		v.Spec.Sources[i].Name = fmt.Sprint("s", i)
	}
	return view.Assemble(v, slices.Repeat([]view.Source{source}, times), view.Options{MaxBytes: view.MaxEntryBytes})
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// answer is one answer of a model: a reasoning item and count outputs, which make one tool group.
func answer(count int) *talk {
	reasoning := v1alpha1.Message{Format: v1alpha1.FormatOpenAIResponses, JSON: `{"type":"reasoning"}`}
	output := v1alpha1.Message{Format: v1alpha1.FormatOpenAIResponses, JSON: `{"role":"assistant","content":"x"}`}
	return talkOf(append([]v1alpha1.Message{reasoning}, slices.Repeat([]v1alpha1.Message{output}, count)...)...)
}

func TestWhatACaptureHoldsIsBoundedInBytes(t *testing.T) {
	const itemBytes, count, budget = 200_000, 128, "budget: {tokens: 10}"
	var all []string
	for i := range count {
		all = append(all, fmt.Sprintf("'%d'", i))
	}
	items, unanswered, oneGroup := numbered(count), script("?open "+strings.Repeat("x ", count)), answer(count)
	capture(t, single(items, "select: {last: 1}", budget), items) // loads the tokenizer
	for name, c := range map[string]struct {
		source       view.Source
		shelf        *shelf
		times        int
		fields, rest string
	}{
		"a window in each source":   {items, items, 4, "select: {all: true}", budget},
		"keys":                      {items, items, 1, "keys: [" + strings.Join(all, ",") + "], select: {last: 1}", ""},
		"hits":                      {items, items, 1, "select: {search: {query: x, limit: 1000}}", budget},
		"last with a search":        {items, items, 1, "select: {search: {query: x, limit: 1}, last: 127}", ""},
		"the reach of an open call": {unanswered, &unanswered.shelf, 1, "select: {range: {count: 1}}", ""},
		"one large tool group":      {oneGroup, &oneGroup.shelf, 1, "select: {all: true}", budget},
	} {
		before, most := liveHeap(), int64(0)
		c.shelf.reads, c.shelf.expand = 0, func(item view.Item) view.Item {
			if c.shelf.reads%60 == 0 {
				most = max(most, liveHeap()-before)
			}
			return padded(item, itemBytes)
		}
		if _, err := captureOver(t, c.source, c.times, c.fields, c.rest); (err != nil) != (c.source == view.Source(oneGroup)) || most > 10<<20 {
			t.Errorf("%s: held %d MiB, and gave %v", name, most>>20, err)
		}
	}
}

func TestHitsAreReadOnlyAsFarAsTheBudgetOrTheSizeLimit(t *testing.T) {
	const search = "select: {search: {query: x, limit: 1000}}"
	source := numbered(1000)
	got, err := captureOver(t, source, 32, search, "budget: {tokens: 500}")
	if err != nil || got.Count != 100 || got.Dropped != 31_900 || source.reads > 100+32 {
		t.Errorf("kept %d and dropped %d after %d reads: %v", got.Count, got.Dropped, source.reads, err)
	}
	source.reads, source.expand = 0, func(item view.Item) view.Item { return padded(item, 5000) }
	if _, err := captureOver(t, source, 32, search, ""); !refusal.Is(err, v1alpha1.ReasonTooLarge) || source.reads > 1000 {
		t.Errorf("without a budget: got %v after %d reads", err, source.reads)
	}
}

func TestALastThatLeavesNothingOutCostsASearchNothing(t *testing.T) {
	items, messages := numbered(5000), script(strings.Repeat("x ", 5000))
	for source, shelf := range map[view.Source]*shelf{items: items, messages: &messages.shelf} {
		got, err := captureOver(t, source, 1, "select: {last: 2000000, search: {query: x}}", "")
		if err != nil || got.Count != 10 || shelf.reads > 30 {
			t.Errorf("%T: got %d entries and %v after %d reads", source, got.Count, err, shelf.reads)
		}
	}
}

func TestReadingOnlyToCountIsBounded(t *testing.T) {
	source, large := numbered(1000), strings.Repeat(" x", 25_000)
	source.expand = func(item view.Item) view.Item {
		item.Value.Content = large
		return item
	}
	for _, rule := range []string{"all: true", "search: {query: x, limit: 1000}"} {
		source.reads = 0
		got, err := captureOver(t, source, 8, `select: {where: "self.key != ''", `+rule+"}", "budget: {tokens: 1}")
		if err != nil || got.Dropped != 8000 || source.reads > 750 {
			t.Errorf("%s: dropped %d after %d reads: %v", rule, got.Dropped, source.reads, err)
		}
	}
}

func TestAToolGroupWithoutEndIsRefused(t *testing.T) {
	source := answer(60_000)
	_, err := captureOver(t, source, 1, "select: {last: 1}", "")
	if !refusal.Is(err, v1alpha1.ReasonTooLarge) || source.reads > 30_000 {
		t.Errorf("got %v after %d reads", err, source.reads)
	}
}
