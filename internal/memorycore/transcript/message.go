// Package transcript holds the rules of a Transcript: messages in plain and providers' formats,
// appends, segments, redactions, retractions, pairs and tool groups.
package transcript

import (
	"slices"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Roles are those that the API's role fields allow.
var Roles = []v1alpha1.Role{
	v1alpha1.RoleUser, v1alpha1.RoleAssistant, v1alpha1.RoleSystem, v1alpha1.RoleDeveloper, v1alpha1.RoleTool,
}

// Formats are those of the providers.
var Formats = []v1alpha1.Format{
	v1alpha1.FormatOpenAIChat, v1alpha1.FormatOpenAIResponses, v1alpha1.FormatAnthropic, v1alpha1.FormatGemini,
}

// Decode checks a message in any form. The result has either role and content, or format and json.
// Its metadata is canonical, and never in metadataJSON.
func Decode(m v1alpha1.Message) (_ v1alpha1.Message, err error) {
	if m, err = decodeSpeech(m); err != nil {
		return m, err
	}
	if m.At, err = value.CheckAt(m.At); err != nil {
		return m, err
	}
	field, text := "metadata", string(m.Metadata)
	switch {
	case m.MetadataJSON != "" && text != "":
		return m, refusal.Invalid("metadataJSON", "replaces metadata; give one or the other")
	case m.MetadataJSON != "":
		field, text = "metadataJSON", m.MetadataJSON
	case text == "":
		return m, nil
	}
	canonical, err := value.Canonical([]byte(text))
	m.Metadata, m.MetadataJSON = v1alpha1.JSONText(canonical), ""
	return m, refusal.Under(field, err)
}

// Speech is the part of a message that a provider sees.
func Speech(m v1alpha1.Message) v1alpha1.Message {
	return v1alpha1.Message{Role: m.Role, Content: m.Content, Format: m.Format, JSON: m.JSON}
}

func decodeSpeech(m v1alpha1.Message) (v1alpha1.Message, error) {
	if m.JSON == "" && m.Format == "" {
		return m, checkPlain(m)
	}
	if m.Role != "" || m.Content != "" {
		return m, refusal.Invalid("", "give either role and content, or format and json")
	}
	if m.Format != "" {
		return m, checkProvider(m)
	}
	var plain struct {
		Role    v1alpha1.Role `json:"role"`
		Content string        `json:"content"`
	}
	if err := jsonv2.Unmarshal([]byte(m.JSON), &plain, jsonv2.RejectUnknownMembers(true)); err != nil {
		return m, refusal.Invalid("json", "without a format it must hold just a role and content: %s", value.Cause(err))
	}
	m.Role, m.Content, m.JSON = plain.Role, plain.Content, ""
	return m, refusal.Under("json", checkPlain(m))
}

// Encode returns the form in which a decoded message is stored and shown.
func Encode(m v1alpha1.Message) v1alpha1.Message {
	if !value.IsPortable(m.Content) {
		m.Role, m.Content, m.JSON = "", "", value.Marshal(Speech(m))
	}
	if m.Metadata != "" && !value.IsPortableJSON([]byte(m.Metadata)) {
		m.Metadata, m.MetadataJSON = "", value.Armor(string(m.Metadata))
	}
	m.JSON = value.Armor(m.JSON)
	return m
}

const useMetadataJSON = `write it as text instead, as in metadataJSON: '{"n": null}'`

// decodeSubmitted is Decode for a message that has just passed the API server, which rounds large plain numbers.
func decodeSubmitted(m v1alpha1.Message) (v1alpha1.Message, error) {
	decoded, err := Decode(m)
	if number := value.MayBeRounded([]byte(m.Metadata)); err == nil && number != "" {
		err = refusal.Invalid("metadata", "the API server may have rounded a number to %s; %s", number, useMetadataJSON)
	}
	return decoded, err
}

// DecodeDeclared is Decode for a message that stays in a manifest, where kubectl could alter it.
func DecodeDeclared(m v1alpha1.Message) (v1alpha1.Message, error) {
	if !value.IsPortable(m.Content) || !value.IsPortable(m.JSON) || !value.IsPortable(m.MetadataJSON) {
		return m, refusal.Invalid("",
			`holds a control character that kubectl would alter; write the message as json, with a \u escape`)
	}
	decoded, err := Decode(m)
	if err == nil && m.Metadata != "" && !value.IsPortableJSON([]byte(m.Metadata)) {
		err = refusal.Invalid("metadata",
			"holds a null, a number or a character that kubectl would alter; %s", useMetadataJSON)
	}
	return decoded, err
}

func checkPlain(m v1alpha1.Message) error {
	if !slices.Contains(Roles, m.Role) {
		return refusal.Invalid("role", "must be one of %q", Roles)
	}
	return value.CheckContent("content", m.Content)
}

// CheckProviderFormat refuses a name that is not a provider's format.
func CheckProviderFormat(format v1alpha1.Format) error {
	if !slices.Contains(Formats, format) {
		return refusal.Invalid("format", "must be one of %q", Formats)
	}
	return nil
}

// checkProvider asks only for what Mnemo must derive, so that a provider's new fields and roles are kept.
func checkProvider(m v1alpha1.Message) error {
	if err := CheckProviderFormat(m.Format); err != nil {
		return err
	}
	if err := value.Check([]byte(m.JSON)); err != nil {
		return refusal.Under("json", err)
	}
	if m.Format == v1alpha1.FormatGemini {
		if jsontree.ParseObject([]byte(m.JSON)).Get("parts").Kind() != '[' {
			return refusal.Invalid("json", "a gemini content must be an object with a list of parts")
		}
		return nil
	}
	var shape struct {
		Role string `json:"role"`
		Type string `json:"type"`
	}
	err := jsonv2.Unmarshal([]byte(m.JSON), &shape)
	switch {
	case m.Format == v1alpha1.FormatOpenAIResponses && (err != nil || shape.Role == "" && shape.Type == ""):
		return refusal.Invalid("json", "an %s item must be an object with a role or a type", m.Format)
	case m.Format != v1alpha1.FormatOpenAIResponses && (err != nil || shape.Role == ""):
		return refusal.Invalid("json", "an %s message must be an object with a role", m.Format)
	}
	return nil
}
