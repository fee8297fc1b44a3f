package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
	"github.com/mnemo-operator/mnemo/pkg/mnemotest"
)

// Fact is the metadata of the examples' memories.
type Fact struct {
	Topic string `json:"topic"`
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func openFacts(ctx context.Context, config *rest.Config, name string) *mnemo.Memories[Fact] {
	c, err := mnemo.New(config)
	check(err)
	memories, err := mnemo.EnsureMemories[Fact](ctx, c, mnemo.Ref{Namespace: "default", Name: name}, v1alpha1.MemoriesSpec{})
	check(err)
	return memories
}

func Example() {
	ctx, config := context.Background(), env.Config()

	c, err := mnemo.New(config)
	check(err)
	ref := mnemo.Ref{Namespace: "default", Name: "alice"}
	memories, err := mnemo.EnsureMemories[Fact](ctx, c, ref, v1alpha1.MemoriesSpec{})
	check(err)

	_, err = memories.Apply(ctx, []mnemo.Change[Fact]{
		{Action: mnemo.Create, Value: mnemo.Value[Fact]{Content: "Likes tea.", Metadata: Fact{Topic: "food"}}},
	})
	check(err)
	for value, err := range memories.Values(ctx) {
		check(err)
		fmt.Println(value.Metadata.Topic, value.Content)
	}
	// Output: food Likes tea.
}

func ExampleExpect() {
	ctx := context.Background()
	memories := openFacts(ctx, env.Config(), "expect")
	_, err := memories.Apply(ctx, []mnemo.Change[Fact]{{Action: mnemo.Create, Key: "home", Value: mnemo.Value[Fact]{Content: "Lives in Lyon."}}})
	check(err)

	item, err := memories.ReadKey(ctx, "home")
	check(err)
	item.Content = "Lives in Nantes."
	update := []mnemo.Change[Fact]{{Action: mnemo.Update, ID: item.ID, Value: item.Value, Reason: "moved"}}
	_, err = memories.Apply(ctx, update, mnemo.Expect(item.Basis))
	check(err)

	// That write has made the basis stale.
	_, err = memories.Apply(ctx, update, mnemo.Expect(item.Basis))
	fmt.Println(errors.Is(err, mnemo.ErrBasisConflict))
	// Output: true
}

func ExampleMemories_ApplyFixed() {
	ctx := context.Background()
	memories := openFacts(ctx, env.Config(), "fixed")
	askModel := func([]mnemo.Item[Fact]) []mnemo.Change[Fact] {
		fmt.Println("asking the model")
		return []mnemo.Change[Fact]{{Action: mnemo.Create, Value: mnemo.Value[Fact]{Content: "Works nights."}}}
	}

	remember := func(op mnemo.Operation) error {
		if _, done, err := memories.Receipt(ctx, op); done || err != nil {
			return err
		}
		known, err := memories.Snapshot(ctx)
		if err != nil {
			return err
		}
		_, err = memories.ApplyFixed(ctx, op, askModel(known.Items), mnemo.Expect(known.Basis))
		if errors.Is(err, mnemo.ErrOperationConflict) {
			return nil // An earlier attempt has committed after all.
		}
		return err
	}

	for range 3 {
		check(remember(mnemo.Operation{ContextID: "run-7", Position: "remember"}))
	}
	// Output: asking the model
}

func Example_uncertain() {
	ctx := context.Background()
	config, loseNextResponse := mnemotest.Lossy(env.Config())
	memories := openFacts(ctx, config, "uncertain")
	op := mnemo.Operation{ContextID: "run-7", Position: "remember"}
	changes := []mnemo.Change[Fact]{{Action: mnemo.Create, Value: mnemo.Value[Fact]{Content: "Likes tea."}}}
	loseNextResponse()

	receipt, err := memories.ApplyFixed(ctx, op, changes)
	if errors.Is(err, mnemo.ErrUncertain) {
		_, err = memories.Reload(ctx)
		check(err)
		receipt, err = memories.ApplyFixed(ctx, op, changes)
		fmt.Println("resent")
	}
	check(err)
	fmt.Println(receipt.Sequence)
	// Output:
	// resent
	// 1
}

func ExampleTranscript() {
	ctx := context.Background()
	c, err := mnemo.New(env.Config())
	check(err)

	chat, err := mnemo.EnsureTranscript(ctx, c, mnemo.Ref{Namespace: "default", Name: "support"}, v1alpha1.TranscriptSpec{})
	check(err)
	_, err = chat.Append(ctx, []mnemo.Message{
		{Role: v1alpha1.RoleUser, Content: "Where is my order?"},
		{Format: v1alpha1.FormatAnthropic, JSON: `{"role":"assistant","content":[{"type":"text","text":"It ships today."}]}`},
	})
	check(err)

	all, err := chat.Snapshot(ctx)
	check(err)
	for m, err := range all.Tail(20).Messages(ctx) {
		check(err)
		fmt.Println(m.Ref.Index, m.Role, m.Text)
	}
	// Output:
	// 0 user Where is my order?
	// 1 assistant It ships today.
}

func ExampleClient_Window() {
	ctx, ref := context.Background(), mnemo.Ref{Namespace: "default", Name: "window"}
	c, err := mnemo.New(env.Config())
	check(err)

	window, closeWindow := c.Window("run-7")
	chat, err := mnemo.EnsureTranscript(ctx, window, ref, v1alpha1.TranscriptSpec{})
	check(err)
	_, err = chat.AppendFixed(ctx, mnemo.Operation{Position: "ask"}, []mnemo.Message{{Role: v1alpha1.RoleUser, Content: "Hello."}})
	check(err)

	closeWindow()
	_, err = chat.Get(ctx, 0)
	fmt.Println(err)
	// Output: the window is closed: "run-7"
}
