package client_test

import (
	"bytes"
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

func remember(ctx context.Context, memories *mnemo.Memories[Fact], content string) {
	_, err := memories.Apply(ctx, []mnemo.Change[Fact]{{Action: mnemo.Create, Value: mnemo.Value[Fact]{Content: content}}})
	check(err)
}

func ExampleClient_Restore() {
	ctx := context.Background()
	c, err := mnemo.New(env.Config())
	check(err)
	memories := openFacts(ctx, env.Config(), "original")
	remember(ctx, memories, "Likes tea.")

	var export bytes.Buffer // or a file: both calls stream
	_, err = memories.Export(ctx, &export)
	check(err)
	restored, err := c.Restore(ctx, mnemo.Ref{Namespace: "default", Name: "copy"}, &export)
	check(err)
	fmt.Println(restored.Kind, restored.Count, restored.Basis.Sequence)
	// Output: Memories 1 1
}

func ExampleMemories_Watch() {
	ctx := context.Background()
	memories := openFacts(ctx, env.Config(), "watched")
	remember(ctx, memories, "Likes tea.")

	known := map[string]string{}
	refresh := func(basis mnemo.Basis) (enough bool) {
		fmt.Println(len(known), "at sequence", basis.Sequence)
		if basis.Sequence == 1 {
			remember(ctx, memories, "Lives in Lyon.")
		}
		return basis.Sequence == 2
	}
	for event, err := range memories.Watch(ctx) {
		check(err)
		if event.Baseline {
			clear(known)
		}
		for _, item := range event.Items {
			known[item.ID] = item.Content
		}
		for _, change := range event.Changes {
			if change.Action == mnemo.Delete {
				delete(known, change.ID)
			} else {
				known[change.ID] = change.Value.Content
			}
		}
		if enough := refresh(event.Basis); enough {
			break
		}
	}
	// Output:
	// 1 at sequence 1
	// 2 at sequence 2
}

func ExampleCommits() {
	setup := func(mgr ctrl.Manager, summarizer reconcile.Reconciler) error {
		return ctrl.NewControllerManagedBy(mgr).
			Named("summarizer").
			WatchesRawSource(mnemo.Commits(mgr.GetCache(), &v1alpha1.Transcript{}, &handler.EnqueueRequestForObject{})).
			Complete(summarizer)
	}
	_ = setup
}
