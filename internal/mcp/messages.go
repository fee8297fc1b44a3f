package mcp

import (
	"context"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func (s *server) transcript(ctx context.Context) (*client.Transcript, error) {
	return client.OpenTranscript(ctx, s.client, s.ref(s.Transcript))
}

type redactInput struct {
	Match   string  `json:"match,omitempty" jsonschema:"Erase exactly this text, and keep the rest of each message."`
	Indexes []int64 `json:"indexes,omitempty" jsonschema:"The messages' indexes. For match, the default is all."`
	repeatable
}

func (s *server) redact(ctx context.Context, in redactInput) (shape.Redacted, error) {
	t, err := s.transcript(ctx)
	switch guard := (edit.Guard{Operation: in.Operation}); {
	case err != nil:
		return shape.Redacted{}, err
	case in.Match != "":
		return edit.RedactText(ctx, t, guard, in.Match, in.Indexes)
	case len(in.Indexes) == 0:
		return shape.Redacted{}, refusal.Invalid("match", "give the text to erase, or the indexes of messages")
	default:
		return edit.Redact(ctx, t, guard, edit.Whole(in.Indexes)...)
	}
}

type retractInput struct {
	From int64 `json:"from" jsonschema:"The index of the first message to erase."`
	repeatable
}

func (s *server) retract(ctx context.Context, in retractInput) (shape.Erased, error) {
	t, err := s.transcript(ctx)
	if err != nil {
		return shape.Erased{}, err
	}
	return edit.Retract(ctx, t, edit.Guard{Operation: in.Operation}, in.From)
}
