package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// metadata is an argument that holds any JSON. Its schema asks for an object, since a parameter can have only one type.
type metadata json.RawMessage

// UnmarshalJSON takes null for no metadata, which is how a model in strict mode leaves an argument out.
// It takes the text of an object for that object, since some clients and models send every object so.
func (m *metadata) UnmarshalJSON(text []byte) error {
	inner := jsontext.Value(jsontree.ParseString(text))
	switch {
	case jsontext.Value(text).Kind() == 'n':
		*m = nil
	case inner.Kind() == '{' && inner.IsValid():
		*m = metadata(inner)
	default:
		*m = bytes.Clone(text)
	}
	return nil
}

// schemas keeps each schema by its type, since over HTTP every request makes a server.
var schemas sync.Map

func schemaOf[T any]() *jsonschema.Schema {
	if known, found := schemas.Load(reflect.TypeFor[T]()); found {
		return known.(*jsonschema.Schema)
	}
	special := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[metadata]():        {Type: "object"},
		reflect.TypeFor[json.RawMessage](): {Description: "Any JSON."},
	}
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		panic(err) // The types are fixed, and every test starts a server.
	}
	simplify(schema)
	schemas.Store(reflect.TypeFor[T](), schema)
	return schema
}

// simplify leaves only what OpenAI and Gemini both take. A client passes the schemas of all its tools on to the model,
// and the provider refuses the whole request over one list of types, or over additionalProperties.
func simplify(schema *jsonschema.Schema) {
	if types := slices.DeleteFunc(schema.Types, func(name string) bool { return name == "null" }); len(types) > 0 {
		schema.Type, schema.Types = types[0], nil
	}
	schema.AdditionalProperties = nil
	for _, property := range schema.Properties {
		simplify(property)
	}
	if schema.Items != nil {
		simplify(schema.Items)
	}
}

// decode reads a tool's arguments, and says what is wrong with them in words that a model can act on.
func decode[In any](arguments []byte, schema *jsonschema.Schema) (in In, err error) {
	var given map[string]jsontext.Value
	if len(arguments) > 0 {
		if err = jsonv2.Unmarshal(arguments, &given); err == nil {
			err = jsonv2.Unmarshal(arguments, &in, jsonv2.RejectUnknownMembers(true))
		}
	}
	if mismatch, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return in, explainMismatch(mismatch, schema)
	}
	if err != nil {
		return in, refusal.Invalid("", "the arguments are not valid JSON: %s", value.Cause(err))
	}
	for _, name := range schema.Required {
		if kind := given[name].Kind(); kind == 0 || kind == 'n' {
			return in, refusal.Invalid(name, "is required")
		}
	}
	return in, nil
}

var typeNames = map[string]string{
	"integer": "an integer such as 5, with no quotes or decimal point",
	"string":  "a string", "array": "an array", "object": "an object",
}

func explainMismatch(mismatch *jsonv2.SemanticError, schema *jsonschema.Schema) error {
	path := slices.Collect(mismatch.JSONPointer.Tokens())
	for _, name := range path {
		schema = cmp.Or(schema.Properties[name], schema.Items, schema)
	}
	field := strings.Join(path, ".")
	switch {
	case errors.Is(mismatch, jsonv2.ErrUnknownName):
		return refusal.Invalid(field, "is not known; the arguments are %s", strings.Join(schema.PropertyOrder, ", "))
	case mismatch.GoType == reflect.TypeFor[time.Time]():
		return refusal.Invalid(field, "must be a time such as 2026-01-31T09:00:00Z")
	case errors.Is(mismatch, strconv.ErrRange):
		return refusal.Invalid(field, "is too large")
	}
	return refusal.Invalid(field, "must be %s", cmp.Or(typeNames[schema.Type], schema.Type))
}
