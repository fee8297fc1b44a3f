package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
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
func add[In, Out any](
	s *server, name string, hints *sdk.ToolAnnotations, handle handler[In, Out], rights []Right, about string,
) {
	input, output := schemaOf[In](), schemaOf[Out]()
	tool := &sdk.Tool{Name: name, Description: about, InputSchema: input, OutputSchema: output, Annotations: hints}
	s.rights[name] = rights
	s.offered.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var text string
		err := s.require(ctx, rights...)
		if err == nil && s.Begin != nil {
			err = s.Begin(ctx, hints.ReadOnlyHint)
		}
		if err == nil {
			text, err = handle.call(ctx, request.Params.Arguments, input)
		}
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

// advice tells a model which tool gets it further.
func advice(tool string, err error) string {
	switch {
	case errors.Is(err, client.ErrBasisConflict):
		return ". Nothing was changed. " +
			"Call read, check that your change still holds, and use the etag that it returns."
	case errors.Is(err, client.ErrTargetNotFound) && (tool == "redact" || tool == "retract"):
		return ". Call recall on the transcript to find a message's index."
	case errors.Is(err, client.ErrTargetNotFound) && tool != "context":
		return ". Call recall or list to find the memory's id."
	case errors.Is(err, client.ErrForbidden), refusal.Is(err, v1alpha1.ReasonForbidden),
		errors.Is(err, client.ErrDeclared), errors.Is(err, client.ErrNotFound), errors.Is(err, client.ErrCorrupt):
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
