package vector

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// PartBytes is about 250 tokens of English, which is all that the smallest common models read.
	PartBytes = 1000
	// maxTextBytes is how much of one text is embedded. The rest is found by its words alone.
	maxTextBytes = 256 << 10
)

// Parts cuts a text into what an embedder is given. A blank text has no part.
func Parts(text string) []string {
	text = strings.TrimSpace(text)
	return Split(strings.Clone(text[:runeStart(text, maxTextBytes)]), PartBytes)
}

// Split cuts a text into parts of at most limit bytes, none of them blank. The limit must have room for any character.
func Split(text string, limit int) (parts []string) {
	for text = strings.TrimSpace(text); text != ""; {
		end := partEnd(text, limit)
		parts = append(parts, strings.TrimSpace(text[:end]))
		text = strings.TrimLeftFunc(text[end:], unicode.IsSpace)
	}
	return parts
}

// partEnd prefers the end of a line to that of a sentence, and that to a space, if it leaves half the limit or more.
func partEnd(text string, limit int) int {
	if len(text) <= limit {
		return len(text)
	}
	for _, separator := range []string{"\n", ". ", "。", " "} {
		if at := strings.LastIndex(text[:limit], separator); at >= limit/2 {
			return at + len(separator)
		}
	}
	return runeStart(text, limit)
}

// runeStart is the last place up to at where text can be cut.
func runeStart(text string, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for lowest := at - utf8.UTFMax + 1; at > lowest && !utf8.RuneStart(text[at]); {
		at--
	}
	return at
}
