package mcp

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

type contextInput struct {
	Query  string `json:"query,omitempty" jsonschema:"Take the memories that best match these words. By default, take the newest."`
	Last   int    `json:"last,omitempty" jsonschema:"The greatest number of messages from the end of the transcript: 20 by default."`
	Tokens int    `json:"tokens,omitempty" jsonschema:"The budget: 4000 by default."`
}

type contextOutput struct {
	Text    string `json:"text"`
	Tokens  int64  `json:"tokens"`
	Dropped int64  `json:"dropped" jsonschema:"The number of memories and messages that did not fit."`
}

// context captures a View that is never stored.
func (s *server) context(ctx context.Context, in contextInput) (contextOutput, error) {
	const hits, maxTokens = 50, 1_000_000
	last, err := bounded("last", in.Last, 20, maxLimit)
	if err != nil {
		return contextOutput{}, err
	}
	tokens, err := bounded("tokens", in.Tokens, 4000, maxTokens)
	if err != nil {
		return contextOutput{}, err
	}
	memories := &v1alpha1.Select{All: true}
	if in.Query != "" {
		memories = &v1alpha1.Select{Search: &v1alpha1.SelectSearch{Query: in.Query, Limit: hits}}
	}
	spec := v1alpha1.ViewSpec{
		Sources: []v1alpha1.ViewSource{{Name: "memories", Memories: &v1alpha1.SourceReference{Name: s.Memories}, Select: memories}},
		Budget:  &v1alpha1.Budget{Tokens: int64(tokens)},
	}
	if s.Transcript != "" {
		spec.Sources = append(spec.Sources, v1alpha1.ViewSource{
			Name: "transcript", Transcript: &v1alpha1.SourceReference{Name: s.Transcript}, Select: &v1alpha1.Select{Last: new(int32(last))},
		})
	}
	capture, err := s.client.Capture(ctx, s.Namespace, spec)
	return contextOutput{capture.Text(), capture.Tokens, capture.Dropped}, err
}
