package client_test

import (
	"context"
	"log"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func ExampleRecorder() {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	c, err := client.New(ctrl.GetConfigOrDie())
	check(err)
	turn, closeTurn := c.Window("run-7")
	defer closeTurn()

	recorder := turn.Recorder("default", nil)
	run, err := recorder.Root(ctx, client.Step{Name: "run-7", Title: "Answer a question"})
	check(err)
	step, err := recorder.Add(ctx, run.Name, client.Step{Name: "run-7-remember", Title: "Remember"})
	check(err)
	_, err = recorder.Start(ctx, step.Name)
	check(err)

	// The Record of this commit becomes a child of the step.
	alice, err := client.OpenMemories[any](ctx, turn, client.Ref{Namespace: "default", Name: "alice"})
	check(err)
	learned := []client.Change[any]{{Action: v1alpha1.ActionCreate, Value: client.Value[any]{Content: "Lives in Lyon."}}}
	_, err = alice.Apply(ctx, learned, client.WithOrigin(client.Origin{Parent: step.Name}))
	check(err)

	_, err = recorder.End(ctx, step.Name)
	check(err)
}
