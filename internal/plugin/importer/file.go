// Package importer reads other tools' memories and conversations, and writes them to Mnemo once.
//
// [Parse] checks a whole file, [NewPlan] compares it with the cluster, and [Plan.Run] writes what is missing.
package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Format is the shape of a file's entries.
type Format string

// The formats beside those of the providers, which are named as in [v1alpha1.Format].
const (
	FormatMemories  Format = "memories"
	FormatMem0      Format = "mem0"
	FormatMCPMemory Format = "mcp-memory"
	// FormatPlain is messages with nothing but a role and text, which suit every provider.
	FormatPlain Format = "plain"

	formatChat      = Format(v1alpha1.FormatOpenAIChat)
	formatResponses = Format(v1alpha1.FormatOpenAIResponses)
	formatAnthropic = Format(v1alpha1.FormatAnthropic)
)

// Formats lists the formats that a kind of entity takes.
func Formats(kind v1alpha1.EntityKind) []Format {
	if kind == v1alpha1.KindMemories {
		return []Format{FormatMemories, FormatMem0, FormatMCPMemory}
	}
	return []Format{formatChat, formatResponses, formatAnthropic, FormatPlain}
}

// File is a checked file. It has either Memories or Conversations.
type File struct {
	Kind          v1alpha1.EntityKind
	Format        Format
	Memories      []Memory
	Conversations [][]Message
	// Guessed is true if the messages would do for Anthropic just as well as for Format.
	Guessed bool

	*source
}

// Memory is an entry for a Memories.
type Memory struct {
	// Key is the entry's own key, or one made from its identity in the other tool. It may be empty.
	Key   string
	Value value.Value
	// At and ExpiresAt are zero if the entry has none.
	At, ExpiresAt time.Time

	// id is the item that the entry was listed from, if it came from Mnemo.
	id     string
	offset int
}

// Message is an entry for a Transcript.
type Message struct {
	v1alpha1.Message

	offset int
}

var fenceOrComment = regexp.MustCompile("^(```|//|/[*])")

// Parse reads and checks a whole file. An empty format is told from the file's shape.
func Parse(r io.Reader, kind v1alpha1.EntityKind, format Format) (*File, error) {
	if format != "" && !slices.Contains(Formats(kind), format) {
		return nil, fmt.Errorf("%q is no format for a %s; choose one of %q", format, kind, Formats(kind))
	}
	text, err := ReadText(r, maxFileBytes)
	if err != nil {
		return nil, err
	}
	src := &source{text: text}
	// What starts like JSON is never tried as YAML, which would accept a mistake such as Python's None as a string.
	switch start := bytes.TrimSpace(text); {
	case fenceOrComment.Match(start):
		offset := bytes.Index(text, start[:2])
		return nil, src.errorf(offset, "a Markdown fence or a comment is not part of JSON; remove it")
	case len(start) > 0 && start[0] != '{' && start[0] != '[':
		if src.text, err = yamlToJSON(text); err != nil {
			return nil, err
		}
		src.converted = true
	}
	documents, err := src.documents()
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, errors.New("the file is empty")
	}
	if err := refuseOtherFile(documents[0]); err != nil {
		return nil, err
	}
	file := &File{Kind: kind, Format: format, source: src}
	if kind == v1alpha1.KindMemories {
		return file, file.readMemories(documents)
	}
	return file, file.readConversations(documents)
}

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

// refuseOtherFile points to the right command for files that are easily mistaken for an import.
func refuseOtherFile(first node) error {
	switch o := first.object(); {
	case first.kind() != '{' && first.kind() != '[':
		return first.errorf("this is not JSON, JSON Lines or YAML with entries in it")
	case o.has("apiVersion", "kind"):
		return first.errorf("this is a Kubernetes manifest; use kubectl apply")
	case o.has("version", "id", "sequence"):
		return first.errorf("this is a Mnemo export; use kubectl mnemo restore")
	}
	return nil
}

// source is a file as JSON text.
type source struct {
	text []byte
	// converted text has the lines of the YAML that it was made from, but not its columns.
	converted bool
}

// position names the line of an offset, and also the column if the offset is far into a long line.
func (s *source) position(offset int) string {
	const longLine = 80
	before := s.text[:min(offset, len(s.text))]
	line := fmt.Sprintf("line %d", bytes.Count(before, []byte("\n"))+1)
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	if column > longLine && !s.converted {
		return fmt.Sprintf("%s, column %d", line, column)
	}
	return line
}

// errorf is fmt.Errorf for a fault at an offset.
func (s *source) errorf(offset int, format string, args ...any) error {
	return fmt.Errorf("%s: %w", s.position(offset), fmt.Errorf(format, args...))
}
