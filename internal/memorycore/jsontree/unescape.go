package jsontree

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxNesting is how often JSON in a string of JSON is decoded. It keeps the work in proportion to the text.
const maxNesting = 3

// Unescape returns the names and values of a text that is JSON, with their escapes decoded, for a search to read.
// Where the text is not JSON, or stops being JSON as a truncated one does, it stays as it is.
func Unescape(text string) string { return unescape(text, maxNesting) }

func unescape(text string, depth int) string {
	if depth == 0 || !strings.Contains(text, `\`) {
		return text
	}
	dec := jsontext.NewDecoder(strings.NewReader(text),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if kind := dec.PeekKind(); kind != '{' && kind != '[' && kind != '"' {
		return text
	}
	var decoded strings.Builder
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return decoded.String() + text[dec.InputOffset():]
		}
		decoded.WriteString(unescape(token.String(), depth-1) + " ")
	}
}
