package main

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/swaggest/jsonschema-go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// openObject stands for an object that is described elsewhere: by a CRD, or by the Model Context Protocol.
type openObject map[string]any

func asStruct(value any) any {
	switch value.(type) {
	case *json.RawMessage, *v1alpha1.Head, **v1alpha1.Page:
		return openObject{}
	}
	return value
}

// describeTypes tells the library what it cannot see in a Go type.
func describeTypes(r *jsonschema.Reflector) {
	r.AddTypeMapping(metav1.Time{}, time.Time{})
	for _, anyJSON := range []any{v1alpha1.JSON{}, v1alpha1.JSONText(""), json.RawMessage{}} {
		r.AddTypeMapping(anyJSON, *new(jsonschema.Schema).WithDescription("Any JSON, which is kept exactly."))
		r.InlineDefinition(anyJSON)
	}
	addEnum(r, transcript.Roles...)
	addEnum(r, transcript.Formats...)
	addEnum(r, v1alpha1.StorageCluster, v1alpha1.StorageBucket)
	addEnum(r, v1alpha1.KindMemories, v1alpha1.KindTranscript)
	addEnum(r, v1alpha1.ActionCreate, v1alpha1.ActionUpdate, v1alpha1.ActionDelete, v1alpha1.ActionPut)
	// A nil pointer or slice is left out, and is never sent as null.
	neverNull := func(p jsonschema.InterceptNullabilityParams) { p.Schema.RemoveType(jsonschema.Null) }
	r.DefaultOptions = append(r.DefaultOptions, jsonschema.InterceptDefName(nameOf),
		jsonschema.InterceptProp(require), jsonschema.InterceptNullability(neverNull))
}

func addEnum[T ~string](r *jsonschema.Reflector, values ...T) {
	schema := jsonschema.String.ToSchemaOrBool().TypeObject
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	r.AddTypeMapping(values[0], *schema)
}

// nameOf leaves out a type's package, except where two packages have the name.
func nameOf(t reflect.Type, otherwise string) string {
	switch name := []rune(t.Name()); {
	case len(name) == 0:
		return otherwise
	case t == reflect.TypeFor[v1alpha1.Change]():
		return "NewChange"
	case t == reflect.TypeFor[value.Value]():
		return "PreviousValue"
	default:
		return string(unicode.ToUpper(name[0])) + string(name[1:])
	}
}

// require marks the fields that are never left out.
func require(p jsonschema.InterceptPropParams) error {
	if tag, isJSON := p.Field.Tag.Lookup("json"); p.Processed && isJSON && !strings.Contains(tag, ",omit") {
		p.ParentSchema.Required = append(p.ParentSchema.Required, p.Name)
	}
	return nil
}
