package view_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/memorycore/tokens"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/testing/requests"
)

// dialogue makes a message of each word: s is the system's, u the user's, a the assistant's, and e an empty answer.
// Any other word is as in script.
func dialogue(words string) *talk {
	source := script(words)
	for i, word := range strings.Fields(words) {
		roles := map[string]v1alpha1.Role{"s": v1alpha1.RoleSystem, "a": v1alpha1.RoleAssistant}
		switch m := source.items[i].Message; {
		case word == "e":
			m.Message = v1alpha1.Message{Format: v1alpha1.FormatOpenAIChat, JSON: `{"role":"assistant","content":""}`}
		case word == "long":
			m.Content = strings.Repeat("word ", 100)
		case roles[word] != "":
			m.Role = roles[word]
		}
	}
	return source
}

func TestAWindowIsShapedOrRefusedButNeverSilentlyEmpty(t *testing.T) {
	for _, c := range [][4]string{
		{"s u a u a u", "last: 4", "", "2 3 4 5"},
		{"s u a u a u", "last: 4, startOnUser: true", "", "3 4 5"},
		{"s u a u a u", "last: 4, keepSystem: true", "", "0 2 3 4 5"},
		{"s u a u a u", "last: 4, keepSystem: true, startOnUser: true", "", "0 3 4 5"},
		{"s s u s a", "last: 1, keepSystem: true", "exclude: [{source: s, key: '0'}]", "1 4"},
		{"- - s u a", "last: 9, keepSystem: true", "", "2 3 4"},
		{"s a u a", "startOnUser: true", "", "0 2 3"},
		{"a a", "last: 1, startOnUser: true", "", "is 1, but the newest turn has 2 messages"},
		{"a a", "last: 2, startOnUser: true", "", "0 1"},
		{"u a u ?q !q a", "last: 3, startOnUser: true", "", "is 3, but the newest turn has 4 messages"},
		{"u a u ?q !q a", "last: 2, startOnUser: true", "", "is 2, but the newest turn has 4 messages"},
		{"u a u ?q !q a", "last: 0, startOnUser: true", "", ""},
		{"u ?q !q", "last: 1", "", "is 1, but the newest turn has 2 messages"},
		{"u ?q !q", "last: 1", "exclude: [{source: s, key: '1'}]", ""},
		{"u a !q", "last: 1", "", "1"},
		{"u !q ?q a", "last: 3", "", "1 2 3"},
		{"u a u a", "startOnUser: true", "budget: {tokens: 19}", "2 3"},
		{"u a u a", "startOnUser: true", "budget: {tokens: 9}", "the newest turn counts 10 tokens, and 9 of"},
		{"s u a u", "keepSystem: true", "budget: {tokens: 10}", "0 3"},
		{"s u a u", "keepSystem: true", "budget: {tokens: 9}", "the newest turn counts 5 tokens, and 4 of"},
		{"s u", "keepSystem: true", "budget: {tokens: 4}", "the system messages count 5 tokens"},
		{"u long e", "all: true", "budget: {tokens: 50}", "the newest turn counts 105 tokens"},
		{"u long", "all: true", "budget: {tokens: 50, maxEntryTokens: 40}", "0 1"},
		{"u long", "search: {query: word}", "budget: {tokens: 50}", ""},
		{"u", "all: true", "budget: {tokens: 50, maxEntryTokens: 3}", "must be at least 16"},
		{"u", "startOnUser: true, search: {query: u}", "", "not for a search"},
	} {
		source := dialogue(c[0])
		got, err := tryCapture(t, single(source, "select: {"+c[1]+"}", c[2]), source)
		if isRefusal := strings.ContainsFunc(c[3], unicode.IsLetter); isRefusal != (err != nil) ||
			isRefusal && !strings.Contains(err.Error(), c[3]) || !isRefusal && keys(got) != c[3] {
			t.Errorf("%s with %s %s: got %q, %v; want %q", c[0], c[1], c[2], keys(got), err, c[3])
		}
	}
}

func TestTheNewestTurnComesBeforeAnyMemory(t *testing.T) {
	const spec = `sources: [{name: f, memories: {name: x}, select: {all: true}}, {name: c, transcript: {name: x}, select: {all: true}}], budget: {tokens: 108}`
	if got := capture(t, spec, notes("tea"), dialogue("long")); keys(got) != "0" || got.Dropped != 1 {
		t.Errorf("got %q, with %d dropped", keys(got), got.Dropped)
	}
}

func TestABudgetCountsTheResultThatACallWillGet(t *testing.T) {
	count := func(words string) int64 {
		source := dialogue(words)
		return capture(t, single(source, "select: {all: true}", "budget: {tokens: 500}"), source).Tokens
	}
	if open, closed := count("u u ?q"), count("u ?q u"); closed-open != int64(tokens.Message(v1alpha1.Message{Content: render.NoResult})) {
		t.Errorf("an open call counts %d, and one that the user has passed over %d", open, closed)
	}
}

func TestClippingKeepsBothEndsAndSparesAnOpenCall(t *testing.T) {
	long := "start " + strings.Repeat("港口 ", 500) + "end"
	call := func(id string) v1alpha1.Message {
		return v1alpha1.Message{Format: v1alpha1.FormatAnthropic, JSON: fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":"write","input":{"text":%q}}]}`, id, long)}
	}
	const block = `{"type":"text","text":"a line of a long list"},`
	source := talkOf(
		v1alpha1.Message{Role: v1alpha1.RoleUser, Content: long},
		call("a"),
		v1alpha1.Message{Format: v1alpha1.FormatAnthropic, JSON: `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[` + strings.Repeat(block, 300) + `{"type":"text","text":"end"}]}]}`},
		v1alpha1.Message{Format: v1alpha1.FormatOpenAIChat, JSON: `{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}},{"type":"text","text":"end"}]}`},
		call("b"),
	)
	got := capture(t, single(source, "select: {all: true}", "budget: {tokens: 5000, maxEntryTokens: 60}"), source)
	for _, entry := range got.Entries[:4] {
		item, err := view.ItemOf(entry)
		if err != nil {
			t.Fatal(err)
		}
		text := transcript.Derive(item.Message.Message).Text()
		if count := tokens.Message(item.Message.Message); !entry.Clipped || count > 60 || !strings.Contains(text, transcript.ClipMark) || !strings.Contains(text, "end") {
			t.Errorf("message %s has %d tokens: %s", entry.Key, count, text)
		}
	}
	if open := got.Entries[4]; open.Clipped || open.JSON != call("b").JSON {
		t.Errorf("the open call became %.100s", open.JSON)
	}
	for _, format := range transcript.Formats {
		requests.Check(t, "clipped", format, renderAs(t, format, got, render.Options{}).Body(format))
	}
}

func TestTheAdviceForLargeImagesCanBeFollowed(t *testing.T) {
	image := v1alpha1.Message{Format: v1alpha1.FormatOpenAIChat, JSON: `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + strings.Repeat("AAAA", 100_000) + `"}}]}`}
	source := talkOf(image, image, image)
	try := func(budget string) (v1alpha1.Capture, error) {
		return view.Assemble(parse(t, single(source, "select: {all: true}", "budget: {"+budget+"}")), []view.Source{source}, view.Options{MaxBytes: view.MaxEntryBytes})
	}
	if _, err := try("tokens: 8000"); err == nil || !strings.Contains(err.Error(), "maxEntryTokens below that to leave those out, lower budget.tokens to 2008") {
		t.Errorf("got %v", err)
	}
	for budget, want := range map[string]string{"tokens: 2008": "1 2", "tokens: 8000, maxEntryTokens: 999": "0 1 2"} {
		if got, err := try(budget); err != nil || keys(got) != want {
			t.Errorf("%s: got %q, %v", budget, keys(got), err)
		}
	}
}
