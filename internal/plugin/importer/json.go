package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// node is a JSON value as text, so that its numbers stay exact, and its place in the file.
// The zero node is an absent member.
type node struct {
	source *source
	offset int
	raw    jsontext.Value
}

// documents checks the syntax of the whole text and returns its top-level values.
func (s *source) documents() ([]node, error) {
	var documents []node
	// Final newlines are cut: one that an editor added to a truncated file would be reported instead of the truncation.
	dec := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimRight(s.text, "\r\n")))
	for {
		start := len(s.text) - len(bytes.TrimLeft(s.text[dec.InputOffset():], " \t\r\n"))
		raw, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, s.syntaxError(start, err)
		}
		documents = append(documents, node{s, start, s.text[start : start+len(raw)]})
	}
}

func (s *source) syntaxError(start int, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return s.errorf(start, "the file is truncated: it ends inside the JSON value that starts here")
	case !ok:
		return s.errorf(start, "%w", err)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return s.errorf(int(syntax.ByteOffset), "the field %.80q is given twice", syntax.JSONPointer.LastToken())
	}
	// The decoder notices a line that was cut short only on the next one, so the error also names the value's start.
	at, began := s.position(int(syntax.ByteOffset)), s.position(start)
	if at == began {
		return fmt.Errorf("%s: not valid JSON: %w", at, syntax.Err)
	}
	return fmt.Errorf("%s: not valid JSON: %w, in the value that starts on %s", at, syntax.Err, began)
}

func (n node) kind() jsontext.Kind { return n.raw.Kind() }

// isSet is false for an absent member and for null.
func (n node) isSet() bool { return len(n.raw) > 0 && n.kind() != 'n' }

func (n node) errorf(format string, args ...any) error {
	return n.source.errorf(n.offset, format, args...)
}

// text is the value of a string, and empty for anything else.
func (n node) text() string {
	if n.kind() != '"' {
		return ""
	}
	unquoted, _ := jsontext.AppendUnquote(nil, n.raw) // documents has checked the syntax
	return string(unquoted)
}

// children lists the elements of an array, or the names and values of an object in turn.
func (n node) children(kind jsontext.Kind) []node {
	if n.kind() != kind {
		return nil
	}
	var children []node
	dec := jsontext.NewDecoder(bytes.NewBuffer(n.raw))
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' && dec.PeekKind() != '}' {
		var raw jsontext.Value
		raw, err = dec.ReadValue()
		end := int(dec.InputOffset())
		children = append(children, node{n.source, n.offset + end - len(raw), n.raw[end-len(raw) : end]})
	}
	return children
}

// elements is empty unless n is an array.
func (n node) elements() []node { return n.children('[') }

// object is a node with its members, of which it has none unless it is a JSON object.
type object struct {
	node
	members map[string]node
}

func (n node) object() object {
	o := object{n, map[string]node{}}
	for pair := range slices.Chunk(n.children('{'), 2) {
		o.members[pair[0].text()] = pair[1]
	}
	return o
}

// has reports whether o has all of these members. One that is null counts.
func (o object) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return len(o.members[name].raw) == 0 })
}

func (o object) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o.has(name) })
}

// required returns a member that must be a string.
func (o object) required(name string) (string, error) {
	switch member := o.members[name]; {
	case !o.has(name):
		return "", o.errorf("%q is missing from %s", name, o.describe())
	case !member.isSet():
		return "", member.errorf("%q must be a string, not null", name)
	case member.kind() != '"':
		return "", member.errorf("%q must be a string, not %s; put it in quotes", name, member.describe())
	default:
		return member.text(), nil
	}
}

// without returns the members but the named ones.
func (o object) without(names ...string) fields {
	rest := fields{}
	for name, member := range o.members {
		if !slices.Contains(names, name) {
			rest[name] = member.raw
		}
	}
	return rest
}

// describe says what a value is without showing the text in it.
func (n node) describe() string {
	switch n.kind() {
	case '{':
		names := n.object().without().names()
		return fmt.Sprintf("an object with the fields %.40q", names[:min(len(names), 10)])
	case '[':
		return "a list"
	case '"':
		return "a string"
	case '0':
		return "a number"
	}
	return string(n.raw)
}

// fields is a JSON object being put together.
type fields map[string]jsontext.Value

func (f fields) names() []string { return slices.Sorted(maps.Keys(f)) }

// json joins the members in the order of their names. It checks nothing, since value.Decode does.
func (f fields) json() []byte {
	var members []string
	for _, name := range f.names() {
		members = append(members, value.Marshal(name)+":"+string(f[name]))
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

// time is zero if the member is not set.
func (o object) time(name string) (time.Time, error) {
	member := o.members[name]
	if !member.isSet() {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, strings.Replace(member.text(), " ", "T", 1)) // RFC 3339 allows either
	if err != nil {
		return t, member.errorf("%q must be a time such as 2026-01-31T09:00:00Z", name)
	}
	return t, nil
}

// givenAt is the member "at" of Mnemo's own output, unless that only repeats the first of some other times that is set.
// Such an at was never given by a writer.
func (o object) givenAt(defaults ...string) (time.Time, error) {
	for _, name := range defaults {
		if !o.members[name].isSet() {
			continue
		}
		if o.members[name].text() == o.members["at"].text() {
			return time.Time{}, nil
		}
		break
	}
	return o.time("at")
}
