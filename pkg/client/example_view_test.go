package client_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

func ExampleClient_Capture() {
	ctx := context.Background()
	c, err := mnemo.New(env.Config())
	check(err)
	ref := mnemo.Ref{Namespace: "default", Name: "trip"}
	_, err = mnemo.EnsureMemories[Fact](ctx, c, ref, v1alpha1.MemoriesSpec{Items: []v1alpha1.DeclaredItem{
		{Key: "hills", Value: v1alpha1.Value{Content: "Avoids steep climbs."}},
		{Key: "lunch", Value: v1alpha1.Value{Content: "Eats no meat."}},
	}})
	check(err)
	chat, err := mnemo.EnsureTranscript(ctx, c, ref, v1alpha1.TranscriptSpec{})
	check(err)
	const question = "Is there much climbing?"
	_, err = chat.Append(ctx, []mnemo.Message{{Role: v1alpha1.RoleUser, Content: question}})
	check(err)

	trip := &v1alpha1.SourceReference{Name: "trip"}
	captured, err := c.Capture(ctx, "default", v1alpha1.ViewSpec{
		Sources: []v1alpha1.ViewSource{
			{Name: "facts", Memories: trip, Select: &v1alpha1.Select{Search: &v1alpha1.SelectSearch{Query: question}}},
			{Name: "chat", Transcript: trip, Select: &v1alpha1.Select{All: true}},
		},
		Budget: &v1alpha1.Budget{Tokens: 8000},
	})
	check(err)
	prompt, err := captured.Prompt(v1alpha1.FormatOpenAIChat)
	check(err)
	for _, message := range prompt.Messages {
		fmt.Println(string(message))
	}
	// Output:
	// {"role":"system","content":"Avoids steep climbs."}
	// {"role":"user","content":"Is there much climbing?"}
}

func ExampleView_Apply() {
	ctx := context.Background()
	c, err := mnemo.New(env.Config())
	check(err)
	ref := mnemo.Ref{Namespace: "default", Name: "questions"}
	chat, err := mnemo.EnsureTranscript(ctx, c, ref, v1alpha1.TranscriptSpec{Messages: []mnemo.Message{
		{Role: v1alpha1.RoleUser, Content: "How far is it?"}, {Role: v1alpha1.RoleAssistant, Content: "40 km."},
	}})
	check(err)
	view, err := mnemo.EnsureView(ctx, c, ref, v1alpha1.ViewSpec{
		Sources: []v1alpha1.ViewSource{{Name: "chat", Transcript: &v1alpha1.SourceReference{Name: "questions"}}},
	})
	check(err)

	index, err := view.Index(ctx)
	check(err)
	entries, err := view.List(ctx, index.Basis, "chat")
	check(err)
	var questions []mnemo.Member
	for _, entry := range entries {
		if entry.Summary == "user" {
			questions = append(questions, entry.Member)
		}
	}
	check(view.Apply(ctx, index.Basis, questions))
	captured, err := view.Capture(ctx)
	check(err)
	fmt.Println(captured.Text())

	// A choice made before a new message is refused.
	_, err = chat.Append(ctx, []mnemo.Message{{Role: v1alpha1.RoleUser, Content: "And back?"}})
	check(err)
	fmt.Println(errors.Is(view.Apply(ctx, captured.Basis, questions), mnemo.ErrBasisConflict))
	// Output:
	// user: How far is it?
	// true
}
