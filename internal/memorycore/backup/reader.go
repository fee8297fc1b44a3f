package backup

import (
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// maxValueBytes is far above the largest entry however it is escaped or indented. It bounds what
// is buffered of a file that is not an export.
const maxValueBytes = 32 << 20

// Read passes an export's content through the Checker that begin returns for its header, and returns
// the state that holds this content, without a name or a root. Until then nothing read can be relied on.
//
// It streams, unless a tool has moved a list ahead of something that must be known first.
func Read(in io.Reader, begin func(Header) (*Checker, error)) (*v1alpha1.State, error) {
	// Without a byte order mark nothing is decoded, so that invalid UTF-8 is refused and not replaced.
	limited := &io.LimitedReader{R: transform.NewReader(in, unicode.BOMOverride(transform.Nop)), N: maxValueBytes}
	r := &reader{in: limited, dec: jsontext.NewDecoder(limited), begin: begin, seen: map[string]bool{}, held: map[string][]jsontext.Value{}}
	if err := r.document(); err != nil {
		return nil, r.explain(err)
	}
	return r.finish()
}

type reader struct {
	in    *io.LimitedReader
	dec   *jsontext.Decoder
	begin func(Header) (*Checker, error)

	header Header
	counts Counts
	seen   map[string]bool
	// stranger is a member that no export has. A wrong version is the better thing to report, if one follows.
	stranger error

	checker *Checker
	// ahead names the lists that the checker has yet to see, and held has those that came too early.
	ahead []string
	held  map[string][]jsontext.Value
}

var errNotAnExport = refusal.Invalid("", "this is not a Mnemo export, which is one JSON object with version %d; other material can be imported", Version)

func (r *reader) document() error {
	opening, err := r.dec.ReadToken()
	if errors.Is(err, io.EOF) {
		return refusal.Invalid("", "the export is empty")
	}
	if _, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed || err == nil && opening.Kind() != '{' {
		return errNotAnExport
	}
	for err == nil && r.dec.PeekKind() != '}' {
		err = r.member()
	}
	if err == nil {
		_, err = r.dec.ReadToken()
	}
	switch {
	case err != nil:
		return err
	case !r.seen["version"]:
		return refusal.Invalid("version", "is missing: %v", errNotAnExport)
	case r.stranger != nil:
		return r.stranger
	}
	_, err = r.dec.ReadToken()
	if _, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed || err == nil {
		return refusal.Invalid("", "more follows the end of the export; a file holds one entity")
	}
	if errors.Is(err, io.EOF) && r.in.N > 0 {
		return nil
	}
	return err
}

func (r *reader) member() error {
	token, err := r.dec.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	r.seen[name] = true
	if slices.Contains([]string{listItems, listMessages, listReceipts, listSegments}, name) {
		return r.list(name)
	}
	text, err := r.dec.ReadValue()
	if err != nil {
		return err
	}
	targets := map[string]any{
		"kind": &r.header.Kind, "id": &r.header.ID, "contract": &r.header.Contract, "sequence": &r.header.Sequence,
		"declaredMessages": &r.header.DeclaredMessages, "counts": &r.counts,
	}
	switch target, known := targets[name]; {
	case known:
		return refusal.Under(name, decode(text, target))
	case name == "version":
		if version := 0; decode(text, &version) != nil || version != Version {
			return refusal.Invalid(name, "is %.20q, and only the number %d can be restored; export the entity again with this version of Mnemo", text, Version)
		}
	case r.stranger == nil:
		r.stranger = refusal.Invalid("", "an export has no member %.60q; remove it", name)
	}
	return nil
}

func (r *reader) list(name string) error {
	if r.checker == nil && r.stranger == nil && r.missing() == "" {
		if err := r.start(); err != nil {
			return err
		}
	}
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
		} else if err := feedLine(r.checker, name, i, text); err != nil {
			return err
		}
	}
	if due {
		r.ahead = r.ahead[1:]
	}
	_, err = r.dec.ReadToken()
	return err
}

// missing names a member that must be read before any entry can be checked.
func (r *reader) missing() string {
	for _, name := range []string{"version", "kind", "id", "sequence"} {
		if !r.seen[name] {
			return name
		}
	}
	if r.header.Kind == v1alpha1.KindMemories && !r.seen["contract"] {
		return "contract"
	}
	return ""
}

func (r *reader) start() (err error) {
	if err := r.header.check(); err != nil {
		return err
	}
	r.ahead = lists[r.header.Kind]
	r.checker, err = r.begin(r.header)
	return err
}

func (r *reader) finish() (*v1alpha1.State, error) {
	own := lists[r.header.Kind]
	for _, name := range slices.Concat([]string{r.missing()}, own, []string{"counts"}) {
		if name != "" && !r.seen[name] {
			return nil, refusal.Invalid(name, "is missing; the export is incomplete")
		}
	}
	if err := r.header.check(); err != nil {
		return nil, err
	}
	for _, name := range []string{listItems, listMessages, listSegments} {
		if r.seen[name] && !slices.Contains(own, name) {
			return nil, refusal.Invalid(name, "has no place in the export of a %s", r.header.Kind)
		}
	}
	if r.checker == nil {
		if err := r.start(); err != nil {
			return nil, err
		}
	}
	for _, name := range r.ahead {
		for i, text := range r.held[name] {
			if err := feedLine(r.checker, name, i, text); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range []string{listItems, listMessages, listReceipts, listSegments} {
		if got, want := *r.checker.counts.of(name), *r.counts.of(name); got != want {
			return nil, refusal.Invalid(name, "has %d entries, but counts.%s is %d; some were lost or added", got, name, want)
		}
	}
	r.checker.header = r.header // Members that the checks of entries do not need may have come last.
	return r.checker.Finish()
}

// explain words the errors of the JSON decoder. The input's own errors pass unchanged.
func (r *reader) explain(err error) error {
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case r.in.N <= 0:
		return refusal.New(v1alpha1.ReasonTooLarge, "", "the value at byte %d is longer than %d bytes, which no export has", r.dec.InputOffset(), maxValueBytes)
	case malformed && errors.Is(err, io.ErrUnexpectedEOF):
		return refusal.Invalid("", "the export is truncated at byte %d; copy or export it again", syntax.ByteOffset)
	case malformed:
		return refusal.Invalid("", "the export is not valid JSON at byte %d, within %.100q: %v", syntax.ByteOffset, syntax.JSONPointer, syntax.Err)
	}
	return err
}
