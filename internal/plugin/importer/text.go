package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 512 << 20

// ReadText reads up to limit bytes of UTF-8, or of UTF-16 with a byte-order mark, and returns UTF-8 without the mark.
func ReadText(r io.Reader, limit int64) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, fmt.Errorf("the input is over the limit of %d bytes; split it", limit)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d: not valid UTF-8; save the text as UTF-8", number)
		}
	}
	// The UTF-16 decoder has no strict mode: it marks damage with U+FFFD.
	count := func(in []byte, s string) int { return bytes.Count(in, []byte(s)) }
	if count(text, "\ufffd") > count(raw, "\ufffd")+count(raw, "\xfd\xff")+count(raw, "\xff\xfd") {
		return nil, errors.New("not valid UTF-16: the text is damaged or cut short")
	}
	return text, nil
}
