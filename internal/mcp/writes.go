package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// repeatable is the argument that makes a write fixed.
//
//nolint:lll // A struct tag cannot be split.
type repeatable struct {
	Operation string `json:"operation,omitempty" jsonschema:"A unique id for this write, such as a UUID. Repeating the call with it stores nothing twice."`
}

// dated is the argument that says when something happened.
type dated struct {
	At time.Time `json:"at,omitzero" jsonschema:"When it happened, such as 2026-01-31T09:00:00Z. By default, now."`
}

// lasting is the argument that makes a memory expire.
type lasting struct {
	TTLSeconds *int32 `json:"ttlSeconds,omitempty" jsonschema:"Delete it after this many seconds. 0 means never."`
}

func (l lasting) ttl() *time.Duration {
	if l.TTLSeconds == nil {
		return nil
	}
	return new(journal.Seconds(*l.TTLSeconds))
}

//nolint:lll // A struct tag cannot be split.
type rememberInput struct {
	Content  string   `json:"content" jsonschema:"The text to remember."`
	Metadata metadata `json:"metadata,omitempty" jsonschema:"Any fields to store with it. recall can filter on them."`
	Key      string   `json:"key,omitempty" jsonschema:"A short name, unique in the collection. It is not erased by forget, so keep private text out of it."`
	Reason   string   `json:"reason,omitempty" jsonschema:"Why, for the history."`
	dated
	lasting
	repeatable
}

// putInput is a rememberInput whose key is required.
type putInput struct {
	Key string `json:"key" jsonschema:"A short name. It is not erased by forget, so keep private text out of it."`
	rememberInput
}

// written is the result of a write to one memory.
type written struct {
	ID       string      `json:"id,omitempty"`
	Changed  bool        `json:"changed" jsonschema:"False if the memory already had this value."`
	Basis    shape.Basis `json:"basis" jsonschema:"The collection's version after the write."`
	Replayed bool        `json:"replayed,omitempty" jsonschema:"True if an earlier call stored this operation."`
}

func writtenOf(applied shape.Applied, err error) (written, error) {
	if len(applied.Changes) == 0 {
		return written{Basis: applied.Basis, Replayed: applied.Replayed}, err
	}
	return written{applied.Changes[0].ID, true, applied.Basis, applied.Replayed}, err
}

func (s *server) remember(ctx context.Context, in rememberInput) (written, error) {
	return s.store(ctx, client.Create, in)
}

func (s *server) put(ctx context.Context, in putInput) (written, error) {
	in.rememberInput.Key = in.Key
	return s.store(ctx, client.Put, in.rememberInput)
}

func (s *server) store(ctx context.Context, action client.Action, in rememberInput) (written, error) {
	m, err := s.memories(ctx)
	if err != nil {
		return written{}, err
	}
	v := edit.Value{Content: in.Content, Metadata: json.RawMessage(in.Metadata)}
	change := edit.Change{Action: action, Key: in.Key, Value: v, Reason: in.Reason, At: in.At, TTL: in.ttl()}
	return writtenOf(edit.Apply(ctx, m, edit.Guard{Operation: in.Operation}, change))
}

// guarded is the arguments that refuse a write to a memory that has changed.
type guarded struct {
	IfMatch string     `json:"ifMatch,omitempty" jsonschema:"The etag that read or recall returned for this memory."`
	Basis   *itemBasis `json:"basis,omitempty" jsonschema:"In place of ifMatch: the whole basis that read returned."`
}

// itemBasis is a version of the collection, and if it comes from read, that of one memory too.
type itemBasis struct {
	shape.Basis
	ETag string `json:"etag,omitempty"`
}

// guard prefers an etag to a sequence, which a write to any other memory would outdate.
func (g guarded) guard() (_ edit.Guard, ifMatch string) {
	if g.Basis == nil {
		return edit.Guard{}, g.IfMatch
	}
	if ifMatch = cmp.Or(g.IfMatch, g.Basis.ETag); ifMatch != "" {
		return edit.Guard{}, ifMatch
	}
	return edit.Guard{Expected: &g.Basis.Basis}, ""
}

type reviseInput struct {
	naming
	guarded
	Content  *string  `json:"content,omitempty" jsonschema:"The whole new text."`
	Metadata metadata `json:"metadata,omitempty" jsonschema:"Replaces all of the metadata. An empty object clears it."`
	Reason   string   `json:"reason,omitempty" jsonschema:"Why, for the history."`
	dated
	lasting
}

func (s *server) revise(ctx context.Context, in reviseInput) (written, error) {
	guard, ifMatch := in.guard()
	revision := edit.Revision{Content: in.Content, Reason: in.Reason, IfMatch: ifMatch, At: in.At, TTL: in.ttl()}
	if in.Metadata != nil {
		revision.Metadata = new(json.RawMessage(in.Metadata))
	}
	switch {
	case in.guarded == guarded{}:
		return written{}, refusal.Invalid("ifMatch", "is required, unless there is a basis; give the etag of read")
	case revision.IsEmpty():
		return written{}, refusal.Invalid("content", "give new content, metadata, at or ttlSeconds")
	}
	m, target, err := s.open(ctx, in.naming)
	if err != nil {
		return written{}, err
	}
	revision.ItemRef = target
	return writtenOf(edit.Revise(ctx, m, guard, revision))
}

type forgetInput struct {
	naming
	guarded
	Reason string `json:"reason,omitempty" jsonschema:"Why. It is erased with the memory."`
}

func (s *server) forget(ctx context.Context, in forgetInput) (written, error) {
	m, target, err := s.open(ctx, in.naming)
	if err != nil {
		return written{}, err
	}
	change := target.Delete(in.Reason)
	guard, ifMatch := in.guard()
	change.IfMatch = ifMatch
	return writtenOf(edit.Apply(ctx, m, guard, change))
}
