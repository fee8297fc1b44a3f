package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// These hints say what a tool does to stored content. A client decides by them what to confirm with its user.
var (
	no, yes  = new(false), new(true)
	reads    = &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: no, OpenWorldHint: no}
	adds     = &sdk.ToolAnnotations{DestructiveHint: no, OpenWorldHint: no}
	destroys = &sdk.ToolAnnotations{IdempotentHint: true, DestructiveHint: yes, OpenWorldHint: no}
)

type handler[In, Out any] func(context.Context, In) (Out, error)

// add registers a tool. The SDK's own AddTool takes arguments and results through float64, which rounds numbers.
func add[In, Out any](to *sdk.Server, name string, hints *sdk.ToolAnnotations, handle handler[In, Out], about string) {
	input, output := schemaOf[In](), schemaOf[Out]()
	tool := &sdk.Tool{Name: name, Description: about, InputSchema: input, OutputSchema: output, Annotations: hints}
	to.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		text, err := handle.call(ctx, request.Params.Arguments, input)
		result := &sdk.CallToolResult{StructuredContent: json.RawMessage(text)}
		if err != nil {
			result, text = &sdk.CallToolResult{IsError: true}, display.Error(err)+advice(name, err)
		}
		result.Content = []sdk.Content{&sdk.TextContent{Text: text}}
		return result, nil
	})
}

// call decodes the arguments, runs the tool, and returns its result as one line of JSON.
func (handle handler[In, Out]) call(ctx context.Context, arguments []byte, input *jsonschema.Schema) (string, error) {
	in, err := decode[In](arguments, input)
	if err != nil {
		return "", err
	}
	out, err := handle(ctx, in)
	if err != nil {
		return "", err
	}
	text, err := display.JSON(out, "")
	return strings.TrimSuffix(text, "\n"), err
}

// anyJSON names its types, since some clients send a parameter without one as a string.
var anyJSON = &jsonschema.Schema{Types: []string{"object", "array", "string", "number", "boolean", "null"}}

func schemaOf[T any]() *jsonschema.Schema {
	special := map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): anyJSON}
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		panic(err) // The types are fixed, and every test starts a server.
	}
	return schema
}

func decode[In any](arguments []byte, schema *jsonschema.Schema) (in In, err error) {
	var given map[string]jsontext.Value
	if len(arguments) > 0 {
		if err = jsonv2.Unmarshal(arguments, &given); err == nil {
			err = jsonv2.Unmarshal(arguments, &in, jsonv2.RejectUnknownMembers(true))
		}
	}
	if mismatch, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		field := strings.ReplaceAll(strings.TrimPrefix(string(mismatch.JSONPointer), "/"), "/", ".")
		if errors.Is(err, jsonv2.ErrUnknownName) {
			known := strings.Join(schema.PropertyOrder, ", ")
			return in, refusal.Invalid(field, "is not known; the arguments are %s", known)
		}
		if mismatch.GoType == reflect.TypeFor[time.Time]() {
			return in, refusal.Invalid(field, "must be a time such as 2026-01-31T09:00:00Z")
		}
		return in, refusal.Invalid(field, "does not have the type that the input schema gives")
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

// advice tells a model which tool gets it further.
func advice(tool string, err error) string {
	switch {
	case errors.Is(err, client.ErrBasisConflict):
		return ". Nothing was changed. " +
			"Call read, check that your change still holds, and use the etag that it returns."
	case errors.Is(err, client.ErrTargetNotFound) && (tool == "redact" || tool == "retract"):
		return ". Call recall on the transcript to find a message's index."
	case errors.Is(err, client.ErrTargetNotFound):
		return ". Call recall or list to find the memory's id."
	case errors.Is(err, client.ErrDeclared), errors.Is(err, client.ErrForbidden),
		errors.Is(err, client.ErrNotFound), errors.Is(err, client.ErrCorrupt):
		return ". Trying again will not help; tell the user."
	}
	return ""
}

// naming is the arguments that name one memory.
type naming struct {
	ID  string `json:"id,omitempty" jsonschema:"The memory's id. Give either id or key."`
	Key string `json:"key,omitempty" jsonschema:"The memory's key, as recall shows it."`
}

// open returns the collection, and the memory that the arguments name.
func (s *server) open(ctx context.Context, n naming) (m *edit.Memories, target edit.ItemRef, err error) {
	m, err = s.memories(ctx)
	switch {
	case err != nil:
		return nil, target, err
	case n.ID != "":
		// The id wins over a key, since a model that copies both from a hit means that memory.
		return m, edit.ItemRef{ID: n.ID}, nil
	case n.Key == "":
		return nil, target, refusal.Invalid("id", "name the memory by its id or its key")
	}
	target, err = edit.Resolve(ctx, m, n.Key)
	return m, target, err
}
