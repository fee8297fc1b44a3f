package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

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

// effect is what a tool does to stored content, for the hints by which a client decides what to confirm.
type effect int

const (
	reads effect = iota
	adds
	destroys
)

// add registers a tool. The SDK's own AddTool takes arguments and results through float64, which rounds numbers.
func add[In, Out any](to *sdk.Server, name string, does effect, description string, handle func(context.Context, In) (Out, error)) {
	input := schemaOf[In]()
	tool := &sdk.Tool{
		Name: name, Description: description, InputSchema: input, OutputSchema: schemaOf[Out](),
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint: does == reads, DestructiveHint: new(does == destroys), IdempotentHint: does != adds, OpenWorldHint: new(false),
		},
	}
	call := func(ctx context.Context, arguments []byte) (string, error) {
		in, err := decode[In](arguments, input)
		if err != nil {
			return "", err
		}
		out, err := handle(ctx, in)
		if err != nil {
			return "", err
		}
		return display.JSON(out, "")
	}
	to.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		text, err := call(ctx, request.Params.Arguments)
		if err != nil {
			return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: display.Error(err) + advice(err)}}}, nil
		}
		text = strings.TrimSuffix(text, "\n")
		return &sdk.CallToolResult{StructuredContent: json.RawMessage(text), Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
	})
}

// anyJSON names its types, since some clients send a parameter without one as a string.
var anyJSON = &jsonschema.Schema{Types: []string{"object", "array", "string", "number", "boolean", "null"}}

func schemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): anyJSON}})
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
			return in, refusal.Invalid(field, "is not known; the arguments are %s", strings.Join(schema.PropertyOrder, ", "))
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
func advice(err error) string {
	switch {
	case errors.Is(err, client.ErrBasisConflict):
		return ". Nothing was changed. Call read, check that your change still holds, and use the basis that it returns."
	case errors.Is(err, client.ErrTargetNotFound):
		return ". Call recall or list to find the memory's id."
	case errors.Is(err, client.ErrDeclared), errors.Is(err, client.ErrForbidden), errors.Is(err, client.ErrNotFound), errors.Is(err, client.ErrCorrupt):
		return ". Trying again will not help; tell the user."
	}
	return ""
}

// naming is the arguments that name one memory.
type naming struct {
	ID  string `json:"id,omitempty" jsonschema:"The memory's id. Give either id or key."`
	Key string `json:"key,omitempty" jsonschema:"The memory's key, as recall shows it."`
}

func (n naming) target(ctx context.Context, m *edit.Memories) (edit.Target, error) {
	switch {
	case n.ID != "":
		// A model that copies both from a hit means that memory.
		return edit.Target{ID: n.ID}, nil
	case n.Key != "":
		return edit.Resolve(ctx, m, n.Key)
	}
	return edit.Target{}, refusal.Invalid("id", "name the memory by its id or its key")
}

// open returns the collection, and the memory that the arguments name.
func (s *server) open(ctx context.Context, n naming) (*edit.Memories, edit.Target, error) {
	m, err := s.memories(ctx)
	if err != nil {
		return nil, edit.Target{}, err
	}
	target, err := n.target(ctx, m)
	return m, target, err
}
