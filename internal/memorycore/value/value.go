// Package value keeps memories exact on their way through Kubernetes.
//
// Kubernetes tools drop nulls, round long numbers and reject some characters. A value is therefore
// stored as plain fields only if no tool would alter it, and as JSON text otherwise.
package value

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Value is a memory's checked content and metadata.
type Value struct {
	Content string `json:"content"`
	// Metadata is canonical JSON, or nil if absent.
	Metadata json.RawMessage `json:"metadata,omitzero"`
}

// New checks content and metadata. Empty metadata means none. The result has its own copy of the metadata.
func New(content string, metadata []byte) (Value, error) {
	if err := CheckContent("content", content); err != nil {
		return Value{}, err
	}
	if len(metadata) == 0 {
		return Value{Content: content}, nil
	}
	canonical, err := Canonical(metadata)
	if err != nil {
		return Value{}, refusal.Under("metadata", err)
	}
	return Value{Content: content, Metadata: canonical}, nil
}

// Equal reports whether two values are the same. Key order does not count; a number's spelling does.
func (v Value) Equal(other Value) bool {
	return v.Content == other.Content && bytes.Equal(v.Metadata, other.Metadata)
}

// Document is v as decoded JSON, with each number as a json.Number.
func (v Value) Document() (map[string]any, error) {
	if v.Metadata == nil {
		return map[string]any{"content": v.Content}, nil
	}
	var metadata any
	dec := json.NewDecoder(bytes.NewReader(v.Metadata))
	dec.UseNumber()
	err := dec.Decode(&metadata)
	return map[string]any{"content": v.Content, "metadata": metadata}, err
}

// Encode returns the form in which v is stored and shown.
func (v Value) Encode() v1alpha1.Value {
	if v.fragile() == "" {
		return v1alpha1.Value{Content: v.Content, Metadata: bytes.Clone(v.Metadata)}
	}
	return v1alpha1.Value{JSON: Armor(Marshal(v))}
}

// fragile names the first thing in v that some Kubernetes tool would alter, or is empty.
func (v Value) fragile() string {
	if fragile := fragileIn(v.Content); fragile != "" || v.Metadata == nil {
		return fragile
	}
	found, _ := inspect(v.Metadata) // New has checked it
	return found.fragile
}

// Decode checks a value in either form.
func Decode(v v1alpha1.Value) (Value, error) {
	if v.JSON == "" {
		return New(v.Content, v.Metadata)
	}
	if v.Content != "" || len(v.Metadata) > 0 {
		return Value{}, refusal.Invalid("json", "replaces content and metadata; give one form or the other")
	}
	var parsed Value
	if err := jsonv2.Unmarshal([]byte(v.JSON), &parsed, jsonv2.RejectUnknownMembers(true)); err != nil {
		return Value{}, refusal.Invalid("json",
			`must be the text of {"content": "...", "metadata": ...}: %s`, Cause(err))
	}
	decoded, err := New(parsed.Content, parsed.Metadata)
	return decoded, refusal.Under("json", err)
}

// DecodeSubmitted is Decode for a value that has just passed the API server,
// which rounds plain numbers of 2^63 and more before Mnemo sees them.
func DecodeSubmitted(v v1alpha1.Value) (Value, error) {
	decoded, err := Decode(v)
	if err != nil || len(v.Metadata) == 0 {
		return decoded, err
	}
	if number := MayBeRounded(decoded.Metadata); number != "" {
		return Value{}, refusal.Invalid("metadata",
			"the API server may have rounded a number to %s; %s", number, useJSON)
	}
	return decoded, nil
}

const useJSON = `write the value as text instead, as in json: '{"content": "...", "metadata": {...}}'`

// DecodeDeclared is Decode for a value that stays in a manifest, where the next apply or edit
// would silently alter anything fragile.
func DecodeDeclared(v v1alpha1.Value) (Value, error) {
	decoded, err := Decode(v)
	if err != nil {
		return Value{}, err
	}
	if err := CheckPrintable(v); err != nil {
		return Value{}, err
	}
	if fragile := decoded.fragile(); fragile != "" && v.JSON == "" {
		return Value{}, refusal.Invalid("", "holds %s, which kubectl would alter; %s", fragile, useJSON)
	}
	return decoded, nil
}

// CheckPrintable refuses a valid value that, stored as it is, would make `kubectl get -o yaml` fail.
func CheckPrintable(v v1alpha1.Value) error {
	if fragile := fragileIn(v.JSON); fragile != "" {
		return refusal.Invalid("json", `holds %s, which kubectl would alter; write it as a \u escape`, fragile)
	}
	found, _ := inspect(v.Metadata) // absent metadata has no traits
	if fragile := cmp.Or(fragileIn(v.Content), found.unprintable); fragile != "" {
		return refusal.Invalid("", "holds %s, which kubectl would alter; %s", fragile, useJSON)
	}
	return nil
}

// Cause is the message of a JSON decoding error without the library's prefix.
func Cause(err error) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "jsontext: "), "json: ")
}
