package transcript

import (
	"bytes"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// object is a JSON object with its members in their order. Providers' messages are open JSON,
// so a member that is absent or of an unexpected type reads as empty.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

func parseObject(text jsontext.Value) object {
	if text.Kind() != '{' {
		return nil
	}
	var members object
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() == '"' {
		var name jsontext.Token
		if name, err = dec.ReadToken(); err != nil {
			break
		}
		m := member{name: name.String()}
		if m.value, err = dec.ReadValue(); err == nil {
			// The decoder's own slice is valid only until its next read.
			end := int(dec.InputOffset())
			m.value = text[end-len(m.value) : end : end]
			members = append(members, m)
		}
	}
	return members
}

func parseArray(text jsontext.Value) []jsontext.Value {
	var elements []jsontext.Value
	if text.Kind() != '[' || jsonv2.Unmarshal(text, &elements) != nil {
		return nil
	}
	return elements
}

func parseString(text jsontext.Value) string {
	if text.Kind() != '"' {
		return ""
	}
	unquoted, _ := jsontext.AppendUnquote(nil, text) // the message was checked when it was stored
	return string(unquoted)
}

func (o object) get(name string) jsontext.Value {
	for _, m := range o {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

func (o object) text(name string) string { return parseString(o.get(name)) }

func (o object) object(name string) object { return parseObject(o.get(name)) }

// only returns the members with these names.
func (o object) only(names ...string) object {
	return slices.DeleteFunc(slices.Clone(o), func(m member) bool { return !slices.Contains(names, m.name) })
}

// with returns o with one more member, whose value is JSON text.
func (o object) with(name, text string) object {
	return append(slices.Clip(o), member{name, jsontext.Value(text)})
}

func (o object) encode() string {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = value.Marshal(m.name) + ":" + string(m.value)
	}
	return value.Armor("{" + strings.Join(members, ",") + "}")
}

func encodeArray(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }
