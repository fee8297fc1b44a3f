// Package source reads the files of other tools. It reads a shape that it knows, or refuses, and never guesses.
//
// To add a source, write a file read_NAME.go with a [reader], list that in readers, put a sample in testdata with its
// result in TestEverySampleIsReadRightlyOrRefused, and describe it in docs/import.md.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Format names the shape of a file.
type Format string

// Options say how to read a file.
type Options struct {
	// Format may be empty, for the one that the file's shape or name shows.
	Format Format
	Name   string
	// ContentColumn names the column of a CSV file that has the text.
	ContentColumn string
	// SkipInvalid lists bad entries in the Report, and reads the others.
	SkipInvalid bool
	// InBucket says that the entries go to a bucket, which takes large ones.
	InBucket bool
}

// File is a checked file. It has either Memories or Conversations.
type File struct {
	Kind          v1alpha1.EntityKind
	Format        Format
	Memories      []Memory
	Conversations []*Conversation
	// Several is true if the file has more than one conversation, even if the others were left out.
	Several bool
	Report

	*input
	options Options
	// lenient takes any message that the API does.
	lenient bool
	tally   memoryTally
}

// Memory is an entry for a Memories.
type Memory struct {
	// Key is the entry's own key, or one made from its identity in the other tool. It may be empty.
	Key   string
	Value value.Value
	// FormerContent is what an earlier release stored as its content, if that differs.
	FormerContent string
	// At and ExpiresAt are zero if the entry has none.
	At, ExpiresAt time.Time
	// ID is the item that the entry was listed from, if it came from Mnemo.
	ID     string
	Offset int
}

// Conversation is the entries for one Transcript. It has at least one.
type Conversation struct {
	// Number is its place among the file's conversations, counted from 0.
	Number int
	// ID is what the other tool knows it by, and Title what it calls it. Either may be empty.
	ID, Title string
	// Forks means that a later file may have the same start, and go on otherwise.
	Forks    bool
	Messages []Message
}

// Message is an entry for a Transcript.
type Message struct {
	v1alpha1.Message
	// Identity is a digest by which a later import of the file knows it.
	Identity string
	Offset   int
}

// reader reads one source. It has either read or readText.
type reader struct {
	format Format
	kind   v1alpha1.EntityKind
	// recognises reports whether an entry has a shape that only this source has.
	recognises func(entry object) bool
	// read takes the file's values, or the elements of its only list.
	read func(f *File, entries []node) error
	// readText takes a file that is not JSON, which only the extensions of its name can show.
	readText   func(f *File) error
	extensions []string
}

// readers has the first that recognises a file read it. The providers' formats and Mnemo's memories take the rest.
var readers = []reader{chatGPT, claudeAI, claudeCode, codex, langChain, mnemoLog, mem0, mcpMemory, markdown, csvTable}

// Formats lists the formats that a kind of entity takes.
func Formats(kind v1alpha1.EntityKind) []Format {
	formats := []Format{formatMemories}
	if kind == v1alpha1.KindTranscript {
		formats = MessageFormats()
	}
	for _, r := range readers {
		if r.kind == kind {
			formats = append(formats, r.format)
		}
	}
	return formats
}

// Parse reads and checks a whole file.
func Parse(r io.Reader, kind v1alpha1.EntityKind, options Options) (*File, error) {
	if formats := Formats(kind); options.Format != "" && !slices.Contains(formats, options.Format) {
		return nil, fmt.Errorf("%q is no format for a %s; choose one of %q", options.Format, kind, formats)
	}
	f := &File{Kind: kind, Format: options.Format, options: options}
	return f, f.parse(r)
}

// ParseMessages reads messages that are known to be in a format, and takes types that an import would not know.
func ParseMessages(text string, format Format) (*File, error) {
	f := &File{Kind: v1alpha1.KindTranscript, Format: format, lenient: true}
	return f, f.parse(strings.NewReader(text))
}

func (f *File) parse(r io.Reader) error {
	text, err := ReadText(r, maxFileBytes)
	if err != nil {
		return err
	}
	if f.input = (&input{text: text}); len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the file is empty")
	}
	if err := f.read(); err != nil {
		return err
	}
	if len(f.Memories)+len(f.Conversations) > 0 {
		return nil
	}
	what := "messages"
	if f.Kind == v1alpha1.KindMemories {
		what = "memories"
	}
	switch {
	case len(f.Invalid) > 0:
		return fmt.Errorf("the file holds no valid %s: %s", what, f.Invalid[0])
	case len(f.LeftOut) > 0:
		return fmt.Errorf("the file holds no %s, only %s", what, f.DescribeLeftOut())
	}
	return fmt.Errorf("the file holds no %s", what)
}

func (f *File) read() error {
	if f.Format == "" && f.options.ContentColumn != "" {
		f.Format = csvTable.format
	}
	extension := strings.ToLower(path.Ext(f.options.Name))
	for _, r := range readers {
		if r.readText != nil && (f.Format == r.format || f.Format == "" && slices.Contains(r.extensions, extension)) {
			if f.Format = r.format; r.kind != f.Kind {
				return fmt.Errorf("a %s file holds memories; import it into memories/NAME", r.format)
			}
			return r.readText(f)
		}
	}
	entries, err := f.entries()
	if err != nil || len(entries) == 0 {
		return err
	}
	r, found := f.choose(entries)
	switch {
	case found && r.kind == f.Kind:
		f.Format = r.format
		return r.read(f, entries)
	case found && r.kind == v1alpha1.KindMemories:
		return entries[0].errorf("these are memories; import them into memories/NAME")
	case found:
		return entries[0].errorf("%w", errIsConversation)
	case f.Kind == v1alpha1.KindMemories:
		f.Format = formatMemories
		return readNative(f, entries)
	}
	return readProviders(f, entries)
}

// choose finds the reader that the format names, or else the one that recognises one of the first entries.
// A log may begin with many lines that only keep its books.
func (f *File) choose(entries []node) (reader, bool) {
	const sampled = 64
	for _, entry := range entries[:min(len(entries), sampled)] {
		o := entry.object()
		for _, r := range readers {
			if f.Format == r.format || f.Format == "" && r.read != nil && r.recognises(o) {
				return r, true
			}
		}
	}
	return reader{}, false
}
