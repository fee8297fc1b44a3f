package mcp

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

//nolint:lll // A struct tag cannot be split.
type appendInput struct {
	Role       client.Role     `json:"role,omitempty" jsonschema:"One of user, assistant, system, developer and tool. Required without a format."`
	Content    string          `json:"content,omitempty" jsonschema:"The message's text. Required unless there are tool calls or a format."`
	ToolCalls  []toolCall      `json:"toolCalls,omitempty" jsonschema:"The calls that an assistant message makes."`
	ToolCallID string          `json:"toolCallId,omitempty" jsonschema:"The id of the call that a tool message answers."`
	Format     v1alpha1.Format `json:"format,omitempty" jsonschema:"The format of message: openai-chat, openai-responses, anthropic or gemini."`
	Message    metadata        `json:"message,omitempty" jsonschema:"A provider's whole message, in place of role, content and tool calls."`
	Metadata   metadata        `json:"metadata,omitempty" jsonschema:"Any fields to store with it, for filters."`
	dated
	repeatable
}

type toolCall struct {
	ID        string   `json:"id" jsonschema:"The id by which its result names it."`
	Name      string   `json:"name" jsonschema:"The tool's name."`
	Arguments metadata `json:"arguments,omitempty" jsonschema:"The tool's arguments."`
}

func (s *server) append(ctx context.Context, in appendInput) (shape.Appended, error) {
	m, err := in.message()
	if err != nil {
		return shape.Appended{}, err
	}
	m.At, m.Metadata = value.Timestamp(in.At), v1alpha1.JSONText(in.Metadata)
	t, err := s.transcript(ctx)
	if err != nil {
		return shape.Appended{}, err
	}
	return edit.Append(ctx, t, edit.Guard{Operation: in.Operation}, m)
}

// message returns what was said. A plain message has no place for tool calls, so those are stored as openai-chat.
func (in appendInput) message() (client.Message, error) {
	plain := client.Message{Role: in.Role, Content: in.Content, Format: in.Format}
	switch {
	case len(in.ToolCalls) == 0 && in.ToolCallID == "":
		return shape.NewMessage{Message: plain, Provided: json.RawMessage(in.Message)}.Stored()
	case in.Format != "" || in.Message != nil:
		return plain, refusal.Invalid("message", "holds its own tool calls; leave out toolCalls and toolCallId")
	case len(in.ToolCalls) > 0 && in.Role != v1alpha1.RoleAssistant:
		return plain, refusal.Invalid("toolCalls", "are for the role assistant")
	case in.ToolCallID != "" && in.Role != v1alpha1.RoleTool:
		return plain, refusal.Invalid("toolCallId", "is for the role tool")
	}
	chat := chatMessage{Role: in.Role, ToolCallID: in.ToolCallID}
	if in.Content != "" || in.ToolCallID != "" {
		chat.Content = &in.Content
	}
	for i, call := range in.ToolCalls {
		if call.ID == "" || call.Name == "" {
			return plain, refusal.At("toolCalls", i, refusal.Invalid("", "needs an id and a name"))
		}
		arguments, err := value.Minimal([]byte(cmp.Or(string(call.Arguments), "{}")))
		if err != nil {
			return plain, refusal.At("toolCalls", i, refusal.Under("arguments", err))
		}
		function := chatFunction{Name: call.Name, Arguments: arguments}
		chat.ToolCalls = append(chat.ToolCalls, chatCall{ID: call.ID, Type: "function", Function: function})
	}
	return client.Message{Format: v1alpha1.FormatOpenAIChat, JSON: value.Marshal(chat)}, nil
}

type chatMessage struct {
	Role       client.Role `json:"role"`
	Content    *string     `json:"content"`
	ToolCalls  []chatCall  `json:"tool_calls,omitempty"`
	ToolCallID string      `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}
