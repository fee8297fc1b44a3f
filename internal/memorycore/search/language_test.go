package search

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

func TestWordsMatchByTheRulesOfTheirLanguage(t *testing.T) {
	for _, c := range []struct {
		language    Language
		text, query string
		found       bool
	}{
		{"", "Devant L’écluse", "écluse", true},
		{"", "un bicchiere d'acqua", "acqua", true},
		{"", "Nell's boat", "nell", true},
		{"", "Он купил зелёную краску", "зеленую", true},
		{"", "Ένας καφές", "καφες", true},
		{"", "Ένας καφές", "ΚΑΦΕΣ", true},
		{"", "شَرِبَ الشَّايَ", "الشاي", true},
		{"", "الباب الأزرق", "الازرق", true},
		{"", "שָׁלוֹם", "שלום", true},
		{"", "Große Straße", "strasse", true},
		{"", "Łódź", "lodz", true},
		{"", "Sent a résumé", "resumes", true},
		{"", "कुल", "कल", false},
		{"", "run parseTideTable", "tide", true},
		{"", "run parseHTMLPage", "html", true},
		{"", "on GitHub", "github", true},
		{"", "two URLs", "ls", false},
		{"", "Heads the IT desk", "IT", true},
		{"", "Heads it", "IT", false},
		{"", "Heads the IT desk", "it", false},
		{"en", "Zwei Bestellungen", "Bestellung", false},
		{"de", "Zwei Bestellungen", "Bestellung", true},
		{"de", "Offene Hafengebühren", "Hafengebühr", true},
		{"de", "Offene Hafengebühren", "hafengebuehr", true},
		{"de", "Wo ist der Schlüssel?", "Wo ist der Hund?", false},
		{"ru", "Он купил зелёную лодку", "зелёная", true},
		{"ru", "Он купил зелёную лодку", "лодка", true},
		{"ar", "باع القارب", "قارب", true},
		{"tr", "İzmir limanında", "liman", true},
		{"tr", "İzmir'de", "izmir", true},
		{"es", "Dos reuniones", "reunión", true},
		{"fr", "Les écluses", "ecluse", true},
		{"pt", "As informações", "informação", true},
		{"pl", "Stoi w porcie", "port", true},
		{"fa", "کتاب\u200cها", "کتاب", true},
		{"el", "Ο καφές και το τσάι", "και", false},
		{"ja", "港で待つ", "港", true},
	} {
		if found := len(top(t, indexOf(Options{Language: c.language}, c.text), c.query, 1, nil)) == 1; found != c.found {
			t.Errorf("%q in %q: found is %v; terms %q and %q", c.query, c.text, found, c.language.terms(c.query), c.language.terms(c.text))
		}
	}
}

func TestANameWithASignRanksItsOwnTextFirst(t *testing.T) {
	s := indexOf(Options{}, "Pontoon C", "Knows C#, more or less well", "Writes modern C++17 every single day", "see also the old ticket c#12")
	for query, want := range map[string]string{"c#": "1", "C++": "2"} {
		if got := keys(top(t, s, query, 1, nil)); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestEveryLanguageTakesAnyText(t *testing.T) {
	letters := rapid.RuneFrom([]rune("aeinsrtclé'’İıß\u0301\u200c_#+."), unicode.Arabic, unicode.Devanagari, unicode.Cyrillic, unicode.Latin)
	for _, language := range slices.Sorted(maps.Keys(filtersOf)) {
		rapid.Check(t, func(t *rapid.T) {
			text := strings.Join(rapid.SliceOfN(rapid.StringOfN(letters, 1, 9, -1), 1, 20).Draw(t, "words"), " ")
			for _, term := range language.terms(text) {
				if term == "" || len(term) > maxWordBytes {
					t.Fatalf("%s: the term %q", language, term)
				}
			}
			language.parse(text)
		})
	}
}

func TestADateIsFoundAsPeopleWriteIt(t *testing.T) {
	on := func(language Language, dates ...string) *shelf {
		s := newShelf(Options{Language: language})
		for i, text := range dates {
			at, _ := time.Parse(time.DateOnly, text)
			s.add(Text{Key: text, Position: int64(i), Content: "something", At: at})
		}
		return s
	}
	for language, queries := range map[Language][]string{
		"en": {
			"8 May 2023", "May 8, 2023", "on the 8th of may 2023", "2023-05-08", "2023-05-08T10:00:00Z", "2023/5/8", "8.5.2023",
			"08.05.23", "5/8/2023", "8/5/2023", "2023年5月8日", "2023년 5월 8일", "８ May ２０２３",
		},
		"de": {"am 8. Mai 2023", "8. 5. 2023", "8 May 2023"},
		"es": {"el 8 de mayo de 2023"},
		"ru": {"8 мая 2023 года"},
		"pl": {"8 maja 2023"},
	} {
		s := on(language, "2022-05-08", "2023-05-09", "2023-06-08", "2023-05-08")
		for _, query := range queries {
			if got := keys(top(t, s, query, 1, nil)); got != "2023-05-08" {
				t.Errorf("%s: got %q", query, got)
			}
		}
	}
	s := on("", "2022-05-01", "2023-03-04", "2023-05-09", "2023-09-02")
	for query, want := range map[string]string{
		"May 2023": "2023-05-09 2022-05-01", "05/2023": "2023-05-09 2022-05-01", "in may": "2022-05-01 2023-05-09",
		"last March": "2023-03-04", "Sept 2": "2023-09-02", "2022": "2022-05-01", "september": "2023-09-02",
		"May I go?": "", "they may march": "", "sep": "", "invoice 2022": "", "version 3.14": "",
	} {
		if got := keys(top(t, s, query, 10, nil)); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestSettingsAreParsedOrRefusedByField(t *testing.T) {
	for spec, want := range map[v1alpha1.SearchSettings]Settings{
		{}:                                   {Language: "en"},
		{Language: "pt_BR", HalfLife: "30d"}: {Language: "pt", HalfLife: 720 * time.Hour},
		{Language: "NB", HalfLife: "0"}:      {Language: "no"},
		{Semantic: true, HalfLife: "1h30m"}:  {Language: "en", Semantic: true, HalfLife: 90 * time.Minute},
	} {
		if got, err := ParseSettings(v1alpha1.Settings{Search: &spec}); got != want || err != nil {
			t.Errorf("%+v: got %+v, %v", spec, got, err)
		}
	}
	for spec, want := range map[v1alpha1.SearchSettings]string{
		{Language: "german"}: "search.language: must be one of", {Language: "-"}: "search.language",
		{HalfLife: "30"}: "search.halfLife", {HalfLife: "-1d"}: "search.halfLife", {HalfLife: "1.5d"}: "search.halfLife",
		{HalfLife: "9999y"}: "search.halfLife",
	} {
		if _, err := ParseSettings(v1alpha1.Settings{Search: &spec}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", spec, err)
		}
	}
}

func TestEscapesInJSONAreSearchedAsWhatTheyStandFor(t *testing.T) {
	for _, c := range []struct {
		json, query string
	}{
		{`{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"log","arguments":"{\"t\":\"Parts:\\ngasket\"}"}}]}`, "gasket"},
		{`{"role":"tool","tool_call_id":"1","content":"{\"city\":\"Bod\\u00f8\"}"}`, "Bodø"},
		{`{"role":"tool","tool_call_id":"1","content":"[\"\\u4ed3\\u5e93\", \"cut of"}`, "仓库"},
		{`{"role":"tool","tool_call_id":"1","content":"{\"body\":\"{\\\"a\\\":\\\"x\\\\ngasket\\\"}\"}"}`, "gasket"},
		{`{"role":"user","content":"[note] open C:\\new\\table"}`, "table"},
	} {
		text, err := ParseText(transcript.Message{Message: v1alpha1.Message{Format: v1alpha1.FormatOpenAIChat, JSON: c.json}}.Entry())
		if err != nil || len(top(t, indexOf(Options{}, text.Content), c.query, 1, nil)) != 1 {
			t.Errorf("%s is not found in %q: %v", c.query, text.Content, err)
		}
	}
}
