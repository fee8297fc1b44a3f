package search

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/cjk"
	"github.com/blevesearch/segment"
	"golang.org/x/text/unicode/norm"
)

// unspaced are the scripts in which a space does not end each word. Korean joins particles to its words.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

// nameEnding is what makes C++ or F# of a letter.
var nameEnding = regexp.MustCompile(`^(?:(\+\+)|(#)(?:$|[^\pL\pN]))`)

// terms returns the terms of text, sorted and with their repeats.
func (l Language) terms(text string) []string {
	a := analysers[l.code()].Get().(*analyser)
	defer analysers[l.code()].Put(a)
	found := make([]string, 0, len(text)/8)
	normal := norm.NFKC.AppendString(nil, strings.ToValidUTF8(text, " "))
	// The segmenter gives unspaced text a character at a time. The run of it so far is normal[start:end].
	start, end := 0, 0
	for words := segment.NewWordSegmenterDirect(normal); words.Segment(); {
		word := words.Bytes()
		first, _ := utf8.DecodeRune(word)
		if first < utf8.RuneSelf || words.Type() != segment.Kana && !unicode.In(first, unspaced...) {
			found, start = appendBigrams(found, normal[start:end]), end+len(word)
			if words.Type() != segment.None {
				found = appendName(append(found, a.word(word)...), word, normal[start:])
			} else if unicode.Is(unicode.So, first) {
				found = append(found, string(first)) // an emoji or another symbol
			}
		}
		end += len(word)
	}
	found = appendBigrams(found, normal[start:end])
	slices.Sort(found)
	return found
}

// appendName adds a term for a word together with its nameEnding, if the text after it starts with one.
func appendName(found []string, word, after []byte) []string {
	if len(after) == 0 || after[0] != '+' && after[0] != '#' || len(word) > maxWordBytes-len("++") {
		return found
	}
	if ending := nameEnding.FindSubmatch(after[:min(len(after), 1+utf8.UTFMax)]); ending != nil {
		return append(found, string(slices.Concat(bytes.ToLower(word), ending[1], ending[2])))
	}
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
