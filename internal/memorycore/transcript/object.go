package transcript

import (
	"bytes"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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
