package backup

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// maxValueBytes is above the largest line of an export. It bounds what is buffered of a file that is not one.
const maxValueBytes = 32 << 20

// Reader reads an export in two steps: Open reads the header and pauses at the first list, and Read reads the rest.
// It streams, unless a tool has reordered the members: a list that comes too early is held in memory until its turn.
type Reader struct {
	in  *io.LimitedReader
	dec *jsontext.Decoder

	header Header
	counts Counts
	seen   map[string]bool
	// unknown refuses a member that no export has. It waits for the end, since a wrong version would explain more.
	unknown error

	// paused names the list at which Open stopped, if it did not reach the end.
	paused  string
	checker *Checker
	// ahead names the lists that the checker has yet to see, and held has those that came too early.
	ahead []string
	held  map[string][]jsontext.Value
}

var errNotAnExport = refusal.Invalid("", "this is not a Mnemo export, which is one JSON object with version %d "+
	"or %d; other material can be imported", firstVersion, latestVersion)

// Open reads an export as far as it takes to know its header.
func Open(in io.Reader) (*Reader, error) {
	// Without a byte order mark nothing is decoded, so that invalid UTF-8 is refused and not replaced.
	limited := &io.LimitedReader{R: transform.NewReader(in, unicode.BOMOverride(transform.Nop)), N: maxValueBytes}
	dec := jsontext.NewDecoder(limited)
	r := &Reader{in: limited, dec: dec, seen: map[string]bool{}, held: map[string][]jsontext.Value{}}
	opening, err := r.dec.ReadToken()
	switch _, malformed := errors.AsType[*jsontext.SyntacticError](err); {
	case errors.Is(err, io.EOF):
		err = refusal.Invalid("", "the export is empty")
	case malformed, err == nil && opening.Kind() != '{':
		err = errNotAnExport
	case err == nil:
		err = r.members()
	}
	if err != nil {
		return nil, r.explain(err)
	}
	if name := r.missing(); name != "" {
		return nil, errIncomplete(name)
	}
	return r, r.header.checkWithConfiguration()
}

func errIncomplete(member string) error {
	return refusal.Invalid(member, "is missing; the export is incomplete")
}

// Header describes the entity. If a tool has reordered the members, its Configuration is whole only after Read.
func (r *Reader) Header() Header { return r.header }

// Read passes the content through a Checker of the Header, and returns the state that holds this content, without a
// name or a root. Nothing that the Checker has kept can be relied on until Read has succeeded.
func (r *Reader) Read(checker *Checker) (*v1alpha1.State, error) {
	r.checker, r.ahead = checker, lists[r.header.Kind]
	if name := r.paused; name != "" {
		r.paused = ""
		err := r.list(name)
		if err == nil {
			err = r.members()
		}
		// The fault of an entry that is still queued comes earlier in the file.
		if err := cmp.Or(checker.Flush(), err); err != nil {
			return nil, r.explain(err)
		}
	}
	return r.finish()
}

// members reads to the end of the document, or to a pause.
func (r *Reader) members() error {
	for r.dec.PeekKind() != '}' {
		if err := r.member(); err != nil || r.paused != "" {
			return err
		}
	}
	_, err := r.dec.ReadToken()
	switch {
	case err != nil:
		return err
	case !r.seen["version"]:
		return refusal.Invalid("version", "is missing: %v", errNotAnExport)
	case r.unknown != nil:
		return r.unknown
	}
	_, err = r.dec.ReadToken()
	if _, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed || err == nil {
		return refusal.Invalid("", "more follows the end of the export; a file holds one entity")
	}
	if errors.Is(err, io.EOF) && r.in.N > 0 { // with N at 0, the EOF is the limit's and not the file's
		return nil
	}
	return err
}

func (r *Reader) member() error {
	token, err := r.dec.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	r.seen[name] = true
	if slices.Contains(allLists, name) {
		if r.checker == nil && r.unknown == nil && r.missing() == "" {
			r.paused = name
			return nil
		}
		return r.list(name)
	}
	text, err := r.dec.ReadValue()
	if err != nil {
		return err
	}
	return r.decodeMember(name, text)
}

// list gives the entries of a list to the checker if it is that list's turn, and otherwise holds them.
func (r *Reader) list(name string) error {
	due := len(r.ahead) > 0 && r.ahead[0] == name
	opening, err := r.dec.ReadToken()
	if err != nil {
		return err
	}
	if opening.Kind() != '[' {
		return refusal.Invalid(name, "must be a list")
	}
	for i := 0; r.dec.PeekKind() != ']'; i++ {
		r.in.N = maxValueBytes
		text, err := r.dec.ReadValue()
		if err != nil {
			return err
		}
		if !due {
			r.held[name] = append(r.held[name], text.Clone())
		} else if err := r.check(name, i, text.Clone()); err != nil {
			return err
		}
	}
	if due {
		r.ahead = r.ahead[1:]
	}
	_, err = r.dec.ReadToken()
	return err
}

func (r *Reader) check(list string, i int, text jsontext.Value) error {
	return r.checker.enqueue(len(text), func(sink Sink) error { return feedLine(sink, list, i, text) })
}

// missing names a member that must be read before any entry can be checked.
func (r *Reader) missing() string {
	for _, name := range []string{"version", "kind", "id", "sequence"} {
		if !r.seen[name] {
			return name
		}
	}
	if r.header.Kind == v1alpha1.KindMemories && !r.seen["contract"] {
		return "contract"
	}
	if r.header.mayHaveGaps() && !r.seen["nextIndex"] {
		return "nextIndex"
	}
	return ""
}

func (r *Reader) finish() (*v1alpha1.State, error) {
	own := lists[r.header.Kind]
	for _, name := range slices.Concat(own, []string{"counts"}) {
		if !r.seen[name] {
			return nil, errIncomplete(name)
		}
	}
	if err := r.header.checkWithConfiguration(); err != nil {
		return nil, err
	}
	for _, name := range allLists {
		if r.seen[name] && !slices.Contains(own, name) {
			return nil, refusal.Invalid(name, "has no place in the export of a %s", r.header.Kind)
		}
	}
	for _, name := range r.ahead {
		for i, text := range r.held[name] {
			if err := r.check(name, i, text); err != nil {
				return nil, err
			}
		}
	}
	if err := r.checker.Flush(); err != nil {
		return nil, err
	}
	for _, name := range allLists {
		if got, want := *r.checker.counts.of(name), *r.counts.of(name); got != want {
			return nil, refusal.Invalid(name, "has %d entries, but counts.%s is %d; some were lost or added",
				got, name, want)
		}
	}
	r.checker.header = r.header // Members that the checks of entries do not need may have come last.
	return r.checker.Finish()
}

// explain turns an error of the JSON decoder into a refusal. An error from reading the input passes unchanged.
func (r *Reader) explain(err error) error {
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case r.in.N <= 0:
		return refusal.TooLarge("", "the value at byte %d is longer than %d bytes, which no export has",
			r.dec.InputOffset(), maxValueBytes)
	case malformed && errors.Is(err, io.ErrUnexpectedEOF):
		return refusal.Invalid("", "the export is truncated at byte %d; copy or export it again", syntax.ByteOffset)
	case malformed:
		return refusal.Invalid("", "the export is not valid JSON at byte %d, within %.100q: %v",
			syntax.ByteOffset, syntax.JSONPointer, syntax.Err)
	}
	return err
}
