package dataapi

import (
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gorilla/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

// decodeBody reads exact JSON, and refuses an unknown field: a misspelt guard must not pass for none.
func (c *call) decodeBody(into any) error {
	text, err := c.readBody(into)
	if err != nil {
		return err
	}
	if jsontext.Value(text).Kind() != '{' {
		return refusal.Invalid("", "the body must be one JSON object, in UTF-8 with no byte order mark")
	}
	err = jsonv2.Unmarshal(text, into, jsonv2.RejectUnknownMembers(true))
	wrong, isValidJSON := errors.AsType[*jsonv2.SemanticError](err)
	switch {
	case err == nil:
		return nil
	case !isValidJSON:
		return refusal.Invalid("", "the body is not valid JSON: %.300s", value.Cause(err))
	}
	field := value.FieldAt("", wrong.JSONPointer)
	switch field = field[:min(len(field), 300)]; {
	case errors.Is(err, jsonv2.ErrUnknownName):
		return refusal.Invalid(field, "is not a field that this route takes%s", advice[wrong.GoType])
	case errors.Is(err, strconv.ErrRange):
		return refusal.Invalid(field, "is out of range")
	}
	return refusal.Invalid(field, "must be %s%s", describe(wrong.GoType), advice[wrong.GoType])
}

// advice is for the objects that callers most often give in another form.
var advice = map[reflect.Type]string{
	reflect.TypeFor[shape.NewMessage]():   `; give a provider's message as {"format": "openai-chat", "message": {...}}`,
	reflect.TypeFor[v1alpha1.Operation](): `; an operation is like {"contextId": "turn-1", "position": "answer"}`,
}

// describe names the JSON that a type is decoded from.
func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[metav1.Time]():
		return "a time such as 2026-01-31T09:00:00Z"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.ConvertibleTo(reflect.TypeFor[int]()):
		return "an integer such as 5, with no quotes or decimal point"
	}
	return "an object"
}

var queryDecoder = schema.NewDecoder()

func init() { queryDecoder.SetAliasTag("query") }

// decodeQuery refuses a parameter that is unknown, repeated or empty, since each would silently change the answer.
func (c *call) decodeQuery(into any) error {
	values, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return refusal.Invalid("", "the query cannot be read: %.200s", err)
	}
	delete(values, "timeout")  // Kubernetes clients add it for the API server.
	seen := sets.New[string]() // The decoder ignores case.
	for _, name := range slices.Sorted(maps.Keys(values)) {
		err := queryDecoder.Decode(into, url.Values{name: values[name]})
		faults, _ := errors.AsType[schema.MultiError](err)
		_, unknown := errors.AsType[schema.UnknownKeyError](faults[name])
		switch field := name[:min(len(name), 100)]; {
		case unknown:
			return refusal.Invalid(field, "is not a parameter that this route takes")
		case len(values[name]) > 1 || seen.Has(strings.ToLower(name)):
			return refusal.Invalid(field, "is given more than once")
		case values.Get(name) == "" && name != "continue":
			return refusal.Invalid(field, "is empty; give a value, or leave it out")
		case err != nil:
			return refusal.Invalid(field, "has the wrong type, or is out of range")
		}
		seen.Insert(strings.ToLower(name))
	}
	return nil
}
