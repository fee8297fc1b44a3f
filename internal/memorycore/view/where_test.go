package view_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// copies is a source of many items with the same content.
func copies(content string, count int) view.Source {
	return notes(slices.Repeat([]string{content}, count)...)
}

func whereOf(source view.Source, where string) string {
	return single(source, fmt.Sprintf("select: {where: %q}", where), "")
}

func TestAnOrdinaryFilterWorksOnLargeItemsAndSources(t *testing.T) {
	const sentence = "The Quick brown cat jumps over a lazy dog, twice. "
	large, many := copies(strings.Repeat(sentence, 10_000), 2), copies(strings.Repeat(sentence, 240), 300)
	for where, source := range map[string]view.Source{
		`self.content.lowerAscii().contains('x')`:                             many,
		`self.content.upperAscii().trim().replace(',', ' ').contains('FOX')`:  large,
		`['fox', 'hen', 'owl'].exists(w, self.content.indexOf(w) >= 0)`:       large,
		`self.content.split(' ').exists(w, w.lowerAscii() == 'fox')`:          large,
		`'fox' in self.content.split(' ').map(w, w.trim())`:                   large,
		`self.content.matches('(?i)\\b(password|secret|api[_-]?key)\\b')`:     large,
		`self.content.matches('[a-z0-9._%+-]+@[a-z0-9.-]+\\.[a-z]{2,}')`:      large,
		`self.content.matches('[A-Za-z0-9+/]{200}') || size(self.content)==0`: large,
	} {
		if got := capture(t, whereOf(source, where), source); len(got.Entries) > 0 {
			t.Errorf("%s selected %d entries", where, len(got.Entries))
		}
	}
}

func TestAFilterIsRefusedBeforeItAllocatesOrRunsForLong(t *testing.T) {
	small, letters := copies(strings.Repeat("a", 35_000), 1), copies(strings.Repeat(strings.Repeat("a", 11_999)+" ", 17), 1)
	for name, c := range map[string]struct {
		source view.Source
		where  string
	}{
		"replace": {small, `self.content.replace('', self.content) != ''`},
		"join":    {small, `self.content.split('').join(self.content) != ''`},
		"format":  {small, `'%s'.format([self.content.split('', 9000).map(c, self.content)]) != ''`},
		"nested":  {small, `self.content` + strings.Repeat(`.replace('a', 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa')`, 3) + ` != ''`},
		"matches": {letters, `self.content.matches('` + strings.Repeat("[a-z]{1000}", 12) + `')`},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := tryCapture(t, whereOf(c.source, c.where), c.source)
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), "too expensive") {
				t.Errorf("got %v, want a refusal", err)
			}
			if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 32 {
				t.Errorf("the capture allocated %d MiB", allocated)
			}
		})
	}
}
