package display

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// JSON returns v as JSON with a final newline: on one line if indent is empty.
func JSON(v any, indent string) (string, error) {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	err := enc.Encode(v)
	return Text(out.String()), err
}

// YAML returns v's JSON as YAML that versions 1.1 and 1.2 read alike. Numbers keep their spelling.
func YAML(v any) (string, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return "", err
	}
	root, err := yamlNode(jsontext.NewDecoder(bytes.NewBuffer(text)))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	enc.CompactSeqIndent()
	if err := enc.Encode(root); err != nil {
		return "", err
	}
	err = enc.Close()
	// Whatever Text escapes is inside double quotes, where the escape means the same.
	return Text(out.String()), err
}

var (
	// Anything but simple words is quoted, as are the words that YAML 1.1 takes for something else.
	words    = regexp.MustCompile(`^\pL( *[\pL\pN,./_-])*$`)
	reserved = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
	// YAML 1.1 takes a number with an exponent for a string, unless it has a point and a sign.
	portable = regexp.MustCompile(`^-?\d+(\.\d+([eE][-+]\d+)?)?$`)
)

func yamlNode(dec *jsontext.Decoder) (*yaml.Node, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch token.Kind() {
	case '{':
		n.Kind = yaml.MappingNode
	case '[':
		n.Kind = yaml.SequenceNode
	default:
		n.Value = token.String()
		if token.Kind() == '"' && (!words.MatchString(n.Value) || reserved.MatchString(n.Value)) {
			n.Style = yaml.DoubleQuotedStyle
		} else if token.Kind() == '0' && !portable.MatchString(n.Value) {
			n.Tag, n.Style = "!!float", yaml.TaggedStyle
		}
		return n, nil
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		child, err := yamlNode(dec)
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, child)
	}
	_, err = dec.ReadToken()
	return n, err
}
