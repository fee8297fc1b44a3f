package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// node is a JSON value as text, so that its numbers stay exact, and its place in the file.
// The zero node is an absent member.
type node struct {
	input  *input
	offset int
	raw    jsontext.Value
}

// loose lets half of a surrogate pair pass, so that checked can refuse just the entry that has it.
var loose = jsontext.AllowInvalidUTF8(true)

// documentsIn checks the syntax of a part of the text, and returns its top-level values.
func (in *input) documentsIn(from, to int) ([]node, error) {
	var documents []node
	// Final newlines are cut: one that an editor added to a truncated file would be reported instead of the truncation.
	dec := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimRight(in.text[from:to], "\r\n")), loose)
	for {
		start := to - len(bytes.TrimLeft(in.text[from+int(dec.InputOffset()):to], " \t\r\n"))
		raw, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, in.syntaxError(from, start, err)
		}
		documents = append(documents, node{in, start, in.text[start : start+len(raw)]})
	}
}

// isJSONLines reports whether one of the first two lines is an object by itself.
func (in *input) isJSONLines() bool {
	first, rest, _ := bytes.Cut(bytes.TrimSpace(in.text), []byte("\n"))
	second, _, _ := bytes.Cut(rest, []byte("\n"))
	isObject := func(line jsontext.Value) bool { return bytes.HasPrefix(line, []byte("{")) && line.IsValid(loose) }
	return !in.converted && first[0] == '{' && (isObject(first) || isObject(second))
}

// lines reads each line by itself, so that one which a crash has cut short is just a bad entry.
func (f *File) lines() (documents []node, _ error) {
	offset := 0
	for line := range bytes.Lines(f.text) {
		found, err := f.documentsIn(offset, offset+len(line))
		if err := f.Skip(err); err != nil {
			return nil, err
		}
		documents, offset = append(documents, found...), offset+len(line)
	}
	return documents, nil
}

// checked calls read, unless the value has half of a character, which reading it would replace without a word.
func (n node) checked(read func(object) error) error {
	if bytes.Contains(n.raw, []byte(`\u`)) && !n.raw.IsValid() {
		return n.errorf(`not valid JSON: a string has half of a character, such as \ud83d from an emoji that was cut`)
	}
	return read(n.object())
}

func (in *input) syntaxError(from, start int, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return in.Errorf(start, "the file is truncated, or this line is: the JSON value that starts here has no end")
	case !ok:
		return in.Errorf(start, "%w", err)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return in.Errorf(from+int(syntax.ByteOffset), "the field %.80q is given twice", syntax.JSONPointer.LastToken())
	}
	// The decoder notices a line that was cut short only on the next one, so the error also names the value's start.
	at, began := in.Position(from+int(syntax.ByteOffset)), in.Position(start)
	if at == began {
		return fmt.Errorf("%s: not valid JSON: %w", at, syntax.Err)
	}
	return fmt.Errorf("%s: not valid JSON: %w, in the value that starts on %s", at, syntax.Err, began)
}

func (n node) kind() jsontext.Kind { return n.raw.Kind() }

// isSet is false for an absent member and for null.
func (n node) isSet() bool { return len(n.raw) > 0 && n.kind() != 'n' }

func (n node) errorf(format string, args ...any) error {
	return n.input.Errorf(n.offset, format, args...)
}

// text is the value of a string, and empty for anything else.
func (n node) text() string {
	if n.kind() != '"' {
		return ""
	}
	unquoted, _ := jsontext.AppendUnquote(nil, n.raw) // checked refuses what this would replace
	return string(unquoted)
}

// children lists the elements of an array, or the names and values of an object in turn.
func (n node) children(kind jsontext.Kind) []node {
	if n.kind() != kind {
		return nil
	}
	var children []node
	dec := jsontext.NewDecoder(bytes.NewBuffer(n.raw), loose)
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' && dec.PeekKind() != '}' {
		var raw jsontext.Value
		raw, err = dec.ReadValue()
		end := int(dec.InputOffset())
		children = append(children, node{n.input, n.offset + end - len(raw), n.raw[end-len(raw) : end]})
	}
	return children
}

// elements is empty unless n is an array.
func (n node) elements() []node { return n.children('[') }

// compact is the value as JSON without spaces, or the text of a string. It is empty if the value is not set.
func (n node) compact() string {
	compact := n.raw.Clone()
	_ = compact.Compact() // the syntax was checked
	return jsontree.TextOrJSON(compact)
}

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

// text is a member's if that is a string, and otherwise empty.
func (o object) text(name string) string { return o.members[name].text() }

// object is a member as an object.
func (o object) object(name string) object { return o.members[name].object() }

// objects is a member as a list of objects.
func (o object) objects(name string) []object {
	var objects []object
	for _, element := range o.members[name].elements() {
		objects = append(objects, element.object())
	}
	return objects
}

// firstSet returns the first of these names whose member is set, or "".
func (o object) firstSet(names ...string) string {
	for _, name := range names {
		if o.members[name].isSet() {
			return name
		}
	}
	return ""
}

func (o object) isTrue(name string) bool { return o.members[name].kind() == 't' }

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
