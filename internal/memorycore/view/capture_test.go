package view_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

func TestEntriesAreTheMembersAndThenTheSelection(t *testing.T) {
	five, tools := notes("x", "y y", "x y", "z", "y y y"), script("hi ?q !q bye")
	segmented := script("a ?q !q b c")
	segmented.segment = 2
	for _, c := range []struct {
		source             view.Source
		fields, rest, want string
	}{
		{five, "", "", ""},
		{five, "", "members: [{source: s, key: d}, {source: s, key: id-a}, {source: s, key: a}]", "d a"},
		{five, "select: {all: true}", "members: [{source: s, key: id-d}], exclude: [{source: s, key: id-b}, {source: s, key: gone}]", "d a c e"},
		{five, "select: {last: 2}", "", "d e"},
		{five, "select: {last: 0}", "", ""},
		{five, "select: {last: 3}", "exclude: [{source: s, key: d}]", "c e"},
		{five, "select: {range: {start: 3, count: 9223372036854775807}}", "", "d e"},
		{five, "select: {range: {start: 9, count: 1}}", "", ""},
		{five, `select: {where: "self.content.contains('x')", last: 1}`, "", "c"},
		{five, `select: {where: "self.key > 'c'"}`, "", "d e"},
		{five, `select: {where: "self.metadata.qty > 12"}`, "", ""},
		{five, "keys: [e, id-a, c, a], select: {all: true}", "", "e a c"},
		{five, "keys: [e, a, c], select: {last: 2}", "", "a c"},
		{five, "select: {search: {query: 'y'}}", "", "e b c"},
		{five, "select: {search: {query: 'y', limit: 1}}", "members: [{source: s, key: b}], exclude: [{source: s, key: e}]", "b c"},
		{five, "select: {search: {query: 'y'}, range: {count: 3}}", "", "b c"},
		{five, "keys: [c, e], select: {search: {query: 'y'}}", "", "e c"},

		{tools, "select: {last: 1}", "", "3"},
		{tools, "select: {last: 2}", "", "3"},
		{tools, "select: {last: 3}", "", "1 2 3"},
		{tools, "select: {range: {start: 0, count: 2}}", "", "0 1 2"},
		{tools, "select: {range: {start: 2, count: 2}}", "", "3"},
		{tools, "select: {all: true}", "exclude: [{source: s, key: '2'}]", "0 3"},
		{tools, `select: {where: "self.role == 'tool' || self.index == 0"}`, "", "0 1 2"},
		{tools, "select: {search: {query: found}}", "", "1 2"},
		{tools, "select: {search: {query: found}, range: {count: 2}}", "", "1 2"},
		{tools, "select: {search: {query: found}, range: {start: 2, count: 2}}", "", ""},
		{tools, "select: {search: {query: found}, last: 2}", "", ""},
		{tools, "keys: ['3', '2'], select: {all: true}", "", "3"},
		{tools, "keys: ['2', '3', '1'], select: {all: true}", "", "1 2 3"},
		{tools, "", "members: [{source: s, key: '2'}]", "2"},
		{tools, "select: {all: true}", "members: [{source: s, key: '2'}]", "1 2 0 3"},
		{script("?a ?b hi !b !a"), "select: {all: true}", "", "0 1 2 3 4"},
		{script("?a !a ?a !a"), "select: {last: 3}", "", "2 3"},
		{script("!lost hi ?open"), "select: {all: true}", "", "1 2"},
		{segmented, "select: {activeSegment: true}", "", "3 4"},
		{segmented, "keys: ['4', '0'], select: {activeSegment: true}", "", "4"},
	} {
		spec := single(c.source, c.fields, c.rest)
		if got := keys(capture(t, spec, c.source)); got != c.want {
			t.Errorf("%s: got %q, want %q", spec, got, c.want)
		}
	}
}

func TestAMissingEntryIsAnErrorAndNeverAShorterResult(t *testing.T) {
	source := notes("x", "y")
	for spec, field := range map[string]string{
		single(source, "", "members: [{source: s, key: a}, {source: s, key: c}]"): "spec.members[1]",
		single(source, "keys: [a]", "members: [{source: s, key: b}]"):             "spec.members[0]",
		single(source, "keys: [a, c], select: {all: true}", ""):                   "spec.sources[0].keys[1]",
	} {
		if _, err := tryCapture(t, spec, source); !refusal.Is(err, v1alpha1.ReasonTargetNotFound) || !strings.HasPrefix(err.Error(), field+":") {
			t.Errorf("%s: got %v, want TargetNotFound at %s", spec, err, field)
		}
	}
}

func TestABudgetDropsTheOldestAndLowestRankedButNoMember(t *testing.T) {
	// A word is one token, and an entry costs four more.
	source := notes("x", "x x x", "x x", "x")
	for _, c := range []struct {
		fields, rest, want string
		tokens, dropped    int64
	}{
		{"select: {all: true}", "budget: {tokens: 23}", "a b c d", 23, 0},
		{"select: {all: true}", "budget: {tokens: 17}", "c d", 11, 2},
		{"select: {all: true}", "budget: {tokens: 4}", "", 0, 4},
		{"select: {all: true}", "budget: {tokens: 10}, members: [{source: s, key: a}], exclude: [{source: s, key: b}]", "a d", 10, 1},
		{"select: {search: {query: x}}", "budget: {tokens: 13}", "b c", 13, 2},
	} {
		got := capture(t, single(source, c.fields, c.rest), source)
		if keys(got) != c.want || got.Tokens != c.tokens || got.Dropped != c.dropped {
			t.Errorf("%s, %s: got %q with %d tokens and %d dropped, want %+v", c.fields, c.rest, keys(got), got.Tokens, got.Dropped, c)
		}
	}
	_, err := tryCapture(t, single(source, "", "budget: {tokens: 6}, members: [{source: s, key: b}]"), source)
	if !refusal.Is(err, v1alpha1.ReasonTooLarge) || !strings.Contains(err.Error(), "count 7") {
		t.Errorf("members over the budget gave %v", err)
	}
}

func TestSourcesShareABudgetEvenlyAndPassOnWhatTheyDoNotNeed(t *testing.T) {
	const spec = `sources: [{name: m, memories: {name: x}, select: {all: true}}, {name: t, transcript: {name: x}, select: {all: true}}], budget: {tokens: 20}`
	for want, facts := range map[string]*shelf{"d e 3 4": notes("x", "x", "x", "x", "x"), "a 2 3 4": notes("x")} {
		if got := keys(capture(t, spec, facts, script("a b c d e"))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatIsReadDoesNotGrowWithTheSource(t *testing.T) {
	const turn = "hi ?q !q bye "
	short, long := script(strings.Repeat(turn, 500)), script(strings.Repeat(turn, 25_000))
	for _, c := range [][2]string{
		{"select: {last: 50}", ""},
		{"select: {range: {start: 1001, count: 50}}", ""},
		{`select: {last: 50, where: "self.role == 'user'"}`, ""},
		{"select: {all: true}", "budget: {tokens: 300}"},
		{"", "members: [{source: s, key: '1234'}]"},
	} {
		short.reads, long.reads = 0, 0
		capture(t, single(short, c[0], c[1]), short)
		got := capture(t, single(long, c[0], c[1]), long)
		if long.reads != short.reads || long.reads > 250 {
			t.Errorf("%s: read %d of 100,000 messages and %d of 2,000", c, long.reads, short.reads)
		}
		if got.Tokens > 0 && got.Count+got.Dropped != 100_000 {
			t.Errorf("%s: %d kept and %d dropped are not all messages", c, got.Count, got.Dropped)
		}
	}
}

func TestAPlainFilterPassesOverALargeSource(t *testing.T) {
	source := script(strings.Repeat("some ", 30_000) + "needle")
	spec := single(source, `select: {where: "self.role in ['user', 'tool'] && self.content.lowerAscii().matches('^need')"}`, "")
	if got := keys(capture(t, spec, source)); got != "30000" {
		t.Errorf("got %q, want the last message", got)
	}
}

func TestAnOversizeCaptureIsRefusedWithoutReadingItAll(t *testing.T) {
	source := script(strings.Repeat("word ", 10_000))
	_, err := view.Assemble(parse(t, single(source, "select: {all: true}", "")), []view.Source{source}, view.Options{MaxBytes: 1000})
	if !refusal.Is(err, v1alpha1.ReasonTooLarge) || !strings.Contains(err.Error(), "more than") || source.reads > 200 {
		t.Errorf("got %v after %d reads", err, source.reads)
	}
}

func TestAnEntryDecodesToWhatWasEncoded(t *testing.T) {
	var items []view.Item
	for _, v := range []value.Value{
		{Content: ""},
		{Content: " \u0085"},
		{Content: "<a>", Metadata: json.RawMessage(`{"a":"<&>"}`)},
		{Content: "a", Metadata: json.RawMessage(`null`)},
		{Content: "a", Metadata: json.RawMessage(`{"gone":null,"ref":12345678901234567890,"zero":-0}`)},
	} {
		items = append(items, view.Item{Key: "k", Value: v})
	}
	for _, m := range []v1alpha1.Message{
		{Role: v1alpha1.RoleTool, Content: "plain"},
		{Role: v1alpha1.RoleUser, Content: "a\x7f"},
		{Format: v1alpha1.FormatOpenAIChat, JSON: `{"role": "function", "content":null}`},
	} {
		items = append(items, view.MessageItem(transcript.Message{Index: 7, Message: m}))
	}
	for _, item := range items {
		var entry v1alpha1.Entry
		text, err := json.Marshal(view.Encode("s", item))
		if err == nil {
			err = json.Unmarshal(text, &entry)
		}
		if err != nil || !value.IsPortable(string(text)) || entry.Role == "function" {
			t.Errorf("%s would not pass through Kubernetes: %v", text, err)
		}
		if got, err := view.ItemOf(entry); err != nil || !reflect.DeepEqual(got, item) {
			t.Errorf("%s decodes to %+v, %v; want %+v", text, got, err, item)
		}
	}
}

func TestValidateNamesTheFieldAtFault(t *testing.T) {
	const source = "{name: s, transcript: {name: x}}"
	for spec, field := range map[string]string{
		"sources: []":          "spec.sources",
		"sources: [{name: s}]": "spec.sources[0]",
		"sources: [{name: s, transcript: {name: x}, memories: {name: x}}]":         "spec.sources[0]",
		"sources: [{name: s, configMap: {name: ../secrets/x}}]":                    "spec.sources[0].configMap.name",
		"sources: [{name: s, memories: {name: x}, keys: []}]":                      "spec.sources[0].keys",
		"sources: [{name: s, memories: {name: x}, select: {all: false}}]":          "spec.sources[0].select",
		"sources: [{name: s, memories: {name: x}, select: {last: -1}}]":            "spec.sources[0].select.last",
		"sources: [{name: s, memories: {name: x}, select: {activeSegment: true}}]": "spec.sources[0].select.activeSegment",
		"sources: [{name: s, memories: {name: x}, select: {search: {query: ''}}}]": "spec.sources[0].select.search.query",
		"sources: [{name: s, memories: {name: x}, select: {where: '1 + 1'}}]":      "spec.sources[0].select.where",

		"sources: [" + source + ", " + source + "]":                                                     "spec.sources[1].name",
		"sources: [" + source + "], budget: {tokens: 0}":                                                "spec.budget.tokens",
		"sources: [" + source + "], members: [{source: t, key: '1'}]":                                   "spec.members[0].source",
		"sources: [" + source + "], exclude: [{source: s, key: '01'}]":                                  "spec.exclude[0].key",
		"sources: [" + source + "], members: [{source: s, key: '1'}], exclude: [{source: s, key: '1'}]": "spec.exclude[0]",
	} {
		if err := view.Validate(parse(t, spec).Spec); !refusal.Is(err, v1alpha1.ReasonInvalid) || !strings.HasPrefix(err.Error(), field+":") {
			t.Errorf("%s: got %v, want Invalid at %s", spec, err, field)
		}
	}
}

func TestEveryPartOfABasisIsChecked(t *testing.T) {
	current := v1alpha1.ViewBasis{ViewUID: "u", ViewRevision: 2, Sources: []v1alpha1.SourceBasis{
		{Name: "a", ID: "1", Scope: "whole", Version: 3}, {Name: "b", ID: "2", Scope: "whole", Version: 4},
	}}
	reordered := current.DeepCopy()
	slices.Reverse(reordered.Sources)
	if err := view.CheckBasis(*reordered, current); err != nil {
		t.Error(err)
	}
	for _, change := range []func(*v1alpha1.ViewBasis){
		func(b *v1alpha1.ViewBasis) { b.ViewUID = "other" },
		func(b *v1alpha1.ViewBasis) { b.ViewRevision-- },
		func(b *v1alpha1.ViewBasis) { b.Sources = b.Sources[:1] },
		func(b *v1alpha1.ViewBasis) { b.Sources[1] = b.Sources[0] },
		func(b *v1alpha1.ViewBasis) { b.Sources[1].ID = "other" },
		func(b *v1alpha1.ViewBasis) { b.Sources[1].Scope = "keys:0" },
		func(b *v1alpha1.ViewBasis) { b.Sources[1].Version-- },
	} {
		stale := current.DeepCopy()
		if change(stale); !refusal.Is(view.CheckBasis(*stale, current), v1alpha1.ReasonBasisConflict) {
			t.Errorf("%+v passed", stale)
		}
	}
}

func TestALargerViewIsWrittenLessOften(t *testing.T) {
	if got := fmt.Sprint(view.Pause(1<<10, 0), view.Pause(128<<10, 0), view.Pause(1<<20, 0)); got != "100ms 500ms 4s" {
		t.Errorf("the pauses after 1 KiB, 128 KiB and 1 MiB are %s", got)
	}
}
