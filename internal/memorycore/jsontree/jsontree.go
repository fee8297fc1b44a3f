// Package jsontree reads and edits JSON whose shape is open, such as a provider's message. It keeps the order of
// members and the spelling of values, so what it does not change comes out as it went in.
// The JSON must have been checked. A member that is absent or of an unexpected type reads as empty.
package jsontree

import (
	"bytes"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Object is a JSON object with its members in their order. Its methods never change it in place.
type Object []Member

// Member is a name with its value.
type Member struct {
	Name  string
	Value jsontext.Value
}

// ParseObject returns nil for anything but an object with members.
func ParseObject(text jsontext.Value) Object {
	if text.Kind() != '{' {
		return nil
	}
	var members Object
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() == '"' {
		var name jsontext.Token
		if name, err = dec.ReadToken(); err != nil {
			break
		}
		m := Member{Name: name.String()}
		if m.Value, err = dec.ReadValue(); err == nil {
			// The decoder's own slice is valid only until its next read.
			end := int(dec.InputOffset())
			m.Value = text[end-len(m.Value) : end : end]
			members = append(members, m)
		}
	}
	return members
}

// ParseArray returns nil for anything but an array.
func ParseArray(text jsontext.Value) []jsontext.Value {
	var elements []jsontext.Value
	if text.Kind() != '[' || jsonv2.Unmarshal(text, &elements) != nil {
		return nil
	}
	return elements
}

// ParseString returns "" for anything but a string.
func ParseString(text jsontext.Value) string {
	if text.Kind() != '"' {
		return ""
	}
	unquoted, _ := jsontext.AppendUnquote(nil, text)
	return string(unquoted)
}

// TextOrJSON is the text of a string, and the JSON of any other value but null.
func TextOrJSON(text jsontext.Value) string {
	if kind := text.Kind(); kind == '"' || kind == 'n' {
		return ParseString(text)
	}
	return string(text)
}

// Get returns nil if there is no such member.
func (o Object) Get(name string) jsontext.Value {
	for _, m := range o {
		if m.Name == name {
			return m.Value
		}
	}
	return nil
}

// First returns the first of these members that is neither absent nor null. It is for one that has several spellings.
func (o Object) First(names ...string) jsontext.Value {
	for _, name := range names {
		if found := o.Get(name); found != nil && found.Kind() != 'n' {
			return found
		}
	}
	return nil
}

// Text is the First member as a string.
func (o Object) Text(names ...string) string { return ParseString(o.First(names...)) }

// Object is the First member as an object.
func (o Object) Object(names ...string) Object { return ParseObject(o.First(names...)) }

// Objects is a member as a list of objects.
func (o Object) Objects(name string) []Object {
	var objects []Object
	for _, element := range ParseArray(o.Get(name)) {
		objects = append(objects, ParseObject(element))
	}
	return objects
}

// Only returns the members with these names.
func (o Object) Only(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return !slices.Contains(names, m.Name) })
}

// Without returns all members but those with these names.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// With sets a member to JSON text. A new member comes last.
func (o Object) With(name, text string) Object {
	member := Member{name, jsontext.Value(text)}
	if at := slices.IndexFunc(o, func(m Member) bool { return m.Name == name }); at >= 0 {
		return slices.Replace(slices.Clone(o), at, at+1, member)
	}
	return append(slices.Clip(o), member)
}

// WithText sets a member to a string. One that has this value already keeps its spelling.
func (o Object) WithText(name, text string) Object {
	if old := o.Get(name); old.Kind() == '"' && ParseString(old) == text {
		return o
	}
	return o.With(name, value.Marshal(text))
}

// WithObject sets a member to an object.
func (o Object) WithObject(name string, inner Object) Object { return o.With(name, inner.Encode()) }

// WithObjects sets a member to a list of objects.
func (o Object) WithObjects(name string, objects []Object) Object {
	elements := make([]string, len(objects))
	for i, object := range objects {
		elements[i] = object.Encode()
	}
	return o.With(name, EncodeArray(elements))
}

// Encode returns the object as JSON text.
func (o Object) Encode() string {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = value.Marshal(m.Name) + ":" + string(m.Value)
	}
	return value.Armor("{" + strings.Join(members, ",") + "}")
}

// EncodeArray joins JSON texts.
func EncodeArray(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }
