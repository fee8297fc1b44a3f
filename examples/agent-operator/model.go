package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// Knowledge is what a model is told.
type Knowledge struct {
	Facts []string
	// Summary stands for the conversation before Messages.
	Summary  string
	Messages []mnemo.StoredMessage
}

// A Model may take long, fail, and answer differently each time it is asked.
type Model interface {
	// Answer replies to a prompt.
	Answer(ctx context.Context, known Knowledge, prompt string) (string, error)
	// Learn returns the new facts in a prompt and its answer.
	Learn(ctx context.Context, known Knowledge, prompt, answer string) ([]string, error)
	// Summarize returns one text that stands for the summary and the messages.
	Summarize(ctx context.Context, summary string, messages []mnemo.StoredMessage) (string, error)
}

// parrot is a Model of fixed rules, so that the operator runs without an account or a network.
type parrot struct{}

func (parrot) Answer(_ context.Context, known Knowledge, _ string) (string, error) {
	if len(known.Facts) == 0 {
		return "I know nothing about you yet.", nil
	}
	return "You told me: " + strings.Join(known.Facts, " "), nil
}

// Learn takes whatever users say about themselves for a fact.
func (parrot) Learn(_ context.Context, known Knowledge, prompt, _ string) ([]string, error) {
	if !strings.HasPrefix(prompt, "I ") || slices.Contains(known.Facts, prompt) {
		return nil, nil
	}
	return []string{prompt}, nil
}

func (parrot) Summarize(_ context.Context, summary string, messages []mnemo.StoredMessage) (string, error) {
	const keptWords = 200
	for _, m := range messages {
		if m.Role == v1alpha1.RoleUser {
			summary += fmt.Sprintf(" The user said %.80q.", m.Text)
		}
	}
	words := strings.Fields(summary)
	if len(words) == 0 {
		return "The user has said nothing.", nil
	}
	return strings.Join(words[max(len(words)-keptWords, 0):], " "), nil
}
