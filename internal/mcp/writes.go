package mcp

import (
	"context"
	"encoding/json"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// repeatable is the argument that makes a write fixed.
//
//nolint:lll // A struct tag cannot be split.
type repeatable struct {
	Operation string `json:"operation,omitempty" jsonschema:"A unique id for this write, such as a UUID. Repeating the call with it stores nothing twice."`
}

//nolint:lll // A struct tag cannot be split.
type rememberInput struct {
	Content  string          `json:"content" jsonschema:"The text to remember."`
	Metadata json.RawMessage `json:"metadata,omitempty" jsonschema:"Any JSON to store with it, usually an object. recall can filter on it."`
	Key      string          `json:"key,omitempty" jsonschema:"A short name, unique in the collection. It is not erased by forget, so keep private text out of it."`
	Reason   string          `json:"reason,omitempty" jsonschema:"Why, for the history."`
	repeatable
}

// written is the result of a write to one memory.
type written struct {
	ID      string        `json:"id,omitempty"`
	Changed bool          `json:"changed" jsonschema:"False if the memory already had this value."`
	Basis   display.Basis `json:"basis" jsonschema:"The collection's version after the write."`
}

func writtenOf(applied edit.Applied, err error) (written, error) {
	if len(applied.Changes) == 0 {
		return written{Basis: applied.Basis}, err
	}
	return written{applied.Changes[0].ID, true, applied.Basis}, err
}

func (s *server) remember(ctx context.Context, in rememberInput) (written, error) {
	m, err := s.memories(ctx)
	if err != nil {
		return written{}, err
	}
	v := edit.Value{Content: in.Content, Metadata: in.Metadata}
	change := edit.Change{Action: client.Create, Key: in.Key, Value: v, Reason: in.Reason}
	return writtenOf(edit.Apply(ctx, m, edit.Guard{Operation: in.Operation}, change))
}

type reviseInput struct {
	naming
	Basis    display.Basis   `json:"basis" jsonschema:"The basis that read returned, unchanged."`
	Content  *string         `json:"content,omitempty" jsonschema:"The whole new text."`
	Metadata json.RawMessage `json:"metadata,omitempty" jsonschema:"Replaces all of the metadata."`
	Reason   string          `json:"reason,omitempty" jsonschema:"Why, for the history."`
}

func (s *server) revise(ctx context.Context, in reviseInput) (written, error) {
	if in.Content == nil && in.Metadata == nil {
		return written{}, refusal.Invalid("content", "give new content, new metadata or both")
	}
	m, target, err := s.open(ctx, in.naming)
	if err != nil {
		return written{}, err
	}
	revision := edit.Revision{ItemRef: target, Content: in.Content, Reason: in.Reason}
	if in.Metadata != nil {
		revision.Metadata = &in.Metadata
	}
	return writtenOf(edit.Revise(ctx, m, edit.Guard{Expected: &in.Basis}, revision))
}

//nolint:lll // A struct tag cannot be split.
type forgetInput struct {
	naming
	Basis  *display.Basis `json:"basis,omitempty" jsonschema:"The basis that read returned, to delete only if nothing has changed since."`
	Reason string         `json:"reason,omitempty" jsonschema:"Why. It is erased with the memory."`
}

func (s *server) forget(ctx context.Context, in forgetInput) (written, error) {
	m, target, err := s.open(ctx, in.naming)
	if err != nil {
		return written{}, err
	}
	return writtenOf(edit.Apply(ctx, m, edit.Guard{Expected: in.Basis}, target.Delete(in.Reason)))
}

type appendInput struct {
	Role    client.Role `json:"role" jsonschema:"One of user, assistant, system, developer and tool."`
	Content string      `json:"content" jsonschema:"The message's text."`
	repeatable
}

func (s *server) append(ctx context.Context, in appendInput) (edit.Appended, error) {
	t, err := client.OpenTranscript(ctx, s.client, s.ref(s.Transcript))
	if err != nil {
		return edit.Appended{}, err
	}
	return edit.Append(ctx, t, edit.Guard{Operation: in.Operation}, client.Message{Role: in.Role, Content: in.Content})
}
