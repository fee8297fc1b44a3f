package mcp

import (
	"context"
	"errors"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

//nolint:lll // A struct tag cannot be split.
type contextInput struct {
	Query  string `json:"query,omitempty" jsonschema:"Take first the memories that best match these words, and then the newest."`
	Last   int    `json:"last,omitempty" jsonschema:"The greatest number of messages from the end of the transcript: 20 by default."`
	Tokens int    `json:"tokens,omitempty" jsonschema:"The budget: 4000 by default."`
}

type contextOutput struct {
	Text    string `json:"text"`
	Tokens  int64  `json:"tokens"`
	Dropped int64  `json:"dropped" jsonschema:"The number of memories and messages that did not fit."`
	// WordsOnly is as in the result of recall.
	WordsOnly []client.WordsOnly `json:"wordsOnly,omitempty"`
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
	selection := v1alpha1.Select{All: true}
	if in.Query != "" {
		selection = v1alpha1.Select{Search: &v1alpha1.SelectSearch{Query: in.Query, Limit: hits}}
	}
	sources := []v1alpha1.ViewSource{s.memorySource(selection)}
	if s.Transcript != "" {
		transcript, tail := &v1alpha1.SourceReference{Name: s.Transcript}, &v1alpha1.Select{Last: new(int32(last))}
		sources = append(sources, v1alpha1.ViewSource{Name: "transcript", Transcript: transcript, Select: tail})
	}
	spec := v1alpha1.ViewSpec{Sources: sources, Budget: &v1alpha1.Budget{Tokens: int64(tokens)}}
	capture, err := s.client.Capture(ctx, s.Namespace, spec)
	if errors.Is(err, client.ErrTooLarge) { // a part of the newest message is of more use than none
		spec.Budget.MaxEntryTokens = int32(max(tokens/4, view.MinEntryTokens))
		capture, err = s.client.Capture(ctx, s.Namespace, spec)
	}
	if err == nil && in.Query != "" && capture.Tokens < spec.Budget.Tokens {
		err = s.addNewest(ctx, &capture, *spec.Budget)
	}
	return contextOutput{capture.Text(), capture.Tokens, capture.Dropped, capture.WordsOnly}, err
}

// addNewest spends what a search has left of the budget on the newest memories, and puts them after its hits.
// A memory may matter without sharing a word with the query.
func (s *server) addNewest(ctx context.Context, capture *client.Capture, budget v1alpha1.Budget) error {
	budget.Tokens -= capture.Tokens
	all := s.memorySource(v1alpha1.Select{All: true})
	spec := v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{all}, Budget: &budget}
	for _, entry := range capture.Entries {
		if entry.Message == nil {
			spec.Exclude = append(spec.Exclude, entry.Member)
		}
	}
	newest, err := s.client.Capture(ctx, s.Namespace, spec)
	capture.Entries = slices.Insert(capture.Entries, len(spec.Exclude), newest.Entries...)
	capture.Tokens += newest.Tokens
	return err
}

func (s *server) memorySource(rule v1alpha1.Select) v1alpha1.ViewSource {
	return v1alpha1.ViewSource{Name: "memories", Memories: &v1alpha1.SourceReference{Name: s.Memories}, Select: &rule}
}
