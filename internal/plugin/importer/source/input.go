package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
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
	if bytes.HasPrefix(raw, []byte("PK\x03\x04")) {
		return nil, errors.New("this is a zip archive or a workbook; unpack it, or save the sheet as CSV")
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d: not valid UTF-8; save the text as UTF-8", number)
		}
	}
	// The UTF-16 decoder has no strict mode: it marks damage with U+FFFD. So the text must have no more
	// of those than the input had, in any of the three encodings.
	count := func(in []byte, s string) int { return bytes.Count(in, []byte(s)) }
	if count(text, "\ufffd") > count(raw, "\ufffd")+count(raw, "\xfd\xff")+count(raw, "\xff\xfd") {
		return nil, errors.New("not valid UTF-16: the text is damaged or cut short")
	}
	return text, nil
}

// input is a file as text, which for YAML is the JSON that it was turned into.
type input struct {
	text []byte
	// converted text has the lines of the YAML that it was made from, but not its columns.
	converted bool

	mu sync.Mutex
	// known is the last offset that was looked up, with the lines and the columns before it.
	// Going on from there keeps a file with many faults from being counted through for each.
	known struct{ offset, lines, columns int }
}

// Position names the line of an offset, and also the column if the offset is far into a long line.
func (in *input) Position(offset int) string {
	const longLine = 80
	in.mu.Lock()
	defer in.mu.Unlock()
	offset, at, sign := min(offset, len(in.text)), &in.known, 1
	if offset < at.offset {
		sign = -1
	}
	between := in.text[min(offset, at.offset):max(offset, at.offset)]
	if lines := bytes.Count(between, []byte("\n")); lines == 0 {
		at.columns += sign * utf8.RuneCount(between)
	} else {
		at.lines += sign * lines
		at.columns = utf8.RuneCount(in.text[bytes.LastIndexByte(in.text[:offset], '\n')+1 : offset])
	}
	if at.offset = offset; at.columns >= longLine && !in.converted {
		return fmt.Sprintf("line %d, column %d", at.lines+1, at.columns+1)
	}
	return fmt.Sprintf("line %d", at.lines+1)
}

// Errorf is fmt.Errorf for a fault at an offset.
func (in *input) Errorf(offset int, format string, args ...any) error {
	return fmt.Errorf("%s: %w", in.Position(offset), fmt.Errorf(format, args...))
}
