package search

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/char/asciifolding"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	// maxWordBytes is how much of a word counts. It fits a SHA-256 in hex, and keeps base64 out of the index.
	maxWordBytes = 64
	// maxRemembered bounds the words whose terms an analyser keeps, to spare stemming them again.
	maxRemembered = 1 << 14
	// nonJoiner stands between a Persian word and its endings.
	nonJoiner = '\u200c'
)

// analyser makes terms of the words of one language, and remembers those that it has seen.
type analyser struct {
	filters []analysis.TokenFilter
	seen    map[string][]string
}

// analysers has a pool for each Language.
var analysers = func() map[Language]*sync.Pool {
	pools := map[Language]*sync.Pool{}
	for language := range filtersOf {
		pools[language] = &sync.Pool{New: func() any { return &analyser{language.filters(), map[string][]string{}} }}
	}
	return pools
}()

// word returns no term for a stop word, and several for a name such as get_user, example.com or fetchTideTable.
func (a *analyser) word(bytes []byte) []string {
	if found, ok := a.seen[string(bytes)]; ok {
		return found
	}
	var found []string
	word := string(bytes)
	isNumber := !strings.ContainsFunc(word, unicode.IsLetter)
	isSeparator := func(r rune) bool {
		return r == '_' || r == nonJoiner || !isNumber && strings.ContainsRune(".,:;", r)
	}
	for part := range strings.FieldsFuncSeq(word, isSeparator) {
		found = append(found, a.forms(clipWord(part))...)
		for _, hump := range humps(part) {
			found = append(found, a.forms(hump)...)
		}
	}
	if len(a.seen) >= maxRemembered {
		clear(a.seen)
	}
	if len(word) <= maxWordBytes {
		a.seen[word] = found
	}
	return found
}

func clipWord(word string) string {
	return strings.ToValidUTF8(word[:min(len(word), maxWordBytes)], "")
}

// humpStart matches the two letters around each seam of parseHTMLPage. It leaves a plural such as URLs whole.
var humpStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})|([\p{Lu}\d])(\p{Lu}\p{Ll}{2})`)

// humps returns the words of a name in camel case, and none for any other word.
func humps(word string) []string {
	if len(word) > maxWordBytes || strings.LastIndexFunc(word, unicode.IsUpper) <= 0 {
		return nil
	}
	if parts := strings.Fields(humpStart.ReplaceAllString(word, "$1$3 $2$4")); len(parts) > 1 {
		return parts
	}
	return nil
}

// forms returns the terms of a plain word. A stemmer goes by marks that people often leave out when they type,
// so a word with marks gets the term of its bare spelling too, if that is another.
func (a *analyser) forms(word string) []string {
	lower := strings.ReplaceAll(strings.ToLower(word), "’", "'")
	term := a.stem(lower)
	if term == "" {
		isAcronym := len(word) > 1 && !strings.ContainsFunc(word, func(r rune) bool { return r < 'A' || r > 'Z' })
		if isAcronym { // IT and US are no stop words.
			return []string{strings.Clone(word)}
		}
		return nil
	}
	if bare := withoutMarks(lower); bare != lower {
		return slices.DeleteFunc(slices.Compact([]string{term, a.stem(bare)}), func(t string) bool { return t == "" })
	}
	return []string{term}
}

// stem is empty for a stop word.
func (a *analyser) stem(word string) string {
	tokens := analysis.TokenStream{{Term: []byte(word)}}
	for _, filter := range a.filters {
		if tokens = filter.Filter(tokens); len(tokens) == 0 || len(tokens[0].Term) == 0 {
			return ""
		}
	}
	return clipWord(withoutMarks(string(tokens[0].Term)))
}

// withoutMarks drops the marks that writers may leave out: those of Latin, Greek, Cyrillic, Hebrew and Arabic.
// In the scripts of India and beyond, which come later in Unicode, marks are vowels and must stay.
func withoutMarks(word string) string {
	const tatweel, devanagari = '\u0640', '\u0900'
	if !strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII }) {
		return word
	}
	bare := strings.Map(func(r rune) rune {
		if r == tatweel || r < devanagari && unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(cases.Fold().String(word)))
	return string(asciifolding.New().Filter(norm.NFC.AppendString(nil, bare)))
}
