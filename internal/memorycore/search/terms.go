package search

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/char/asciifolding"
	"github.com/blevesearch/bleve/v2/analysis/lang/cjk"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"
	"github.com/blevesearch/bleve/v2/analysis/token/lowercase"
	"github.com/blevesearch/bleve/v2/analysis/token/stop"
	"github.com/blevesearch/segment"
	"golang.org/x/text/unicode/norm"
)

const (
	// maxWordBytes is how much of a word counts. It fits a SHA-256 in hex, and keeps base64 out of the index.
	maxWordBytes = 64
	// maxRemembered bounds the words whose terms an analyser keeps, to spare stemming them again.
	maxRemembered = 1 << 14
)

var english = sync.OnceValue(func() []analysis.TokenFilter {
	stopWords := analysis.NewTokenMap()
	_ = stopWords.LoadBytes(en.EnglishStopWords) // reading from memory cannot fail
	return []analysis.TokenFilter{
		lowercase.NewLowerCaseFilter(), stop.NewStopTokensFilter(stopWords),
		en.NewPossessiveFilter(), en.NewEnglishStemmerFilter(),
	}
})

// unspaced are the scripts in which a space does not end each word. Korean joins particles to its words.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

// analyser remembers the terms of the words that it has seen.
type analyser map[string][]string

var analysers = sync.Pool{New: func() any { return analyser{} }}

// terms returns the terms of text, sorted and with their repeats.
func terms(text string) []string {
	a := analysers.Get().(analyser)
	defer analysers.Put(a)
	found := make([]string, 0, len(text)/8)
	normal := norm.NFKC.AppendString(nil, strings.ToValidUTF8(text, " "))
	// The segmenter gives unspaced text a character at a time. The run of it so far is normal[start:end].
	start, end := 0, 0
	for words := segment.NewWordSegmenterDirect(normal); words.Segment(); {
		word := words.Bytes()
		first, _ := utf8.DecodeRune(word)
		if first < utf8.RuneSelf || words.Type() != segment.Kana && !unicode.In(first, unspaced...) {
			found = appendBigrams(found, normal[start:end])
			if words.Type() != segment.None {
				found = append(found, a.word(word)...)
			} else if unicode.Is(unicode.So, first) {
				found = append(found, string(first)) // an emoji or another symbol
			}
			start = end + len(word)
		}
		end += len(word)
	}
	found = appendBigrams(found, normal[start:end])
	slices.Sort(found)
	return found
}

// appendBigrams adds each character and each pair of neighbours, so that a word of any length is found.
func appendBigrams(found []string, run []byte) []string {
	if len(run) == 0 {
		return found
	}
	stream := analysis.TokenStream{{Term: run, Type: analysis.Ideographic}}
	for _, token := range cjk.NewCJKBigramFilter(true).Filter(stream) {
		found = append(found, string(token.Term))
	}
	return found
}

// word returns no term for a stop word, and several for a name such as get_user or example.com.
func (a analyser) word(word []byte) []string {
	if found, ok := a[string(word)]; ok {
		return found
	}
	folded := asciifolding.New().Filter(word)
	isNumber := !bytes.ContainsFunc(folded, unicode.IsLetter)
	isSeparator := func(r rune) bool { return r == '_' || !isNumber && strings.ContainsRune(".,:;", r) }
	var tokens analysis.TokenStream
	for part := range bytes.FieldsFuncSeq(folded, isSeparator) {
		tokens = append(tokens, &analysis.Token{Term: bytes.ToValidUTF8(part[:min(len(part), maxWordBytes)], nil)})
	}
	for _, filter := range english() {
		tokens = filter.Filter(tokens)
	}
	found := make([]string, len(tokens))
	for i, token := range tokens {
		found[i] = string(token.Term)
	}
	if len(a) >= maxRemembered {
		clear(a)
	}
	if len(word) <= maxWordBytes {
		a[string(word)] = found
	}
	return found
}
