package client_test

import (
	"errors"
	"testing"

	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestAWindowStampsItsContextOnWritesAndOperations(t *testing.T) {
	t.Parallel()
	ctx, c, ref := t.Context(), clientOf(t, env.Config()), freshRef(t)
	window, closeWindow := c.Window("run-7")
	defer closeWindow()
	inside, outside := memoriesAt(t, window, ref), memoriesAt(t, c, ref)
	try(outside.Apply(ctx, creating("no origin"))).must(t)
	receipt := try(inside.ApplyFixed(ctx, client.Operation{Position: "remember"}, creating("tea"))).must(t)
	found, _, err := outside.Receipt(ctx, operation("remember"))
	wantEqual(t, try(found, err).must(t), receipt)

	try(inside.ApplyFixed(ctx, client.Operation{ContextID: "run-8", Position: "a"}, nil)).fails(t, client.ErrInvalid)
	try(inside.Apply(ctx, creating("x"), client.WithOrigin(client.Origin{ContextID: "run-8"}))).fails(t, client.ErrInvalid)
	var all, stamped v1alpha1.RecordList
	testenv.Eventually(t, func() error {
		if err := env.Client.List(ctx, &all, kube.InNamespace(ref.Namespace)); err != nil || len(all.Items) == 2 {
			return err
		}
		return errors.New("the two commits have no Records yet")
	})
	wantError(t, env.Client.List(ctx, &stamped, kube.InNamespace(ref.Namespace), kube.MatchingFields{"spec.origin.contextId": "run-7"}), nil)
	wantEqual(t, len(stamped.Items), 1)
}

func TestAClosedWindowRefusesEverythingAndTheEntityLivesOn(t *testing.T) {
	t.Parallel()
	ctx, c, ref := t.Context(), clientOf(t, env.Config()), freshRef(t)
	window, closeWindow := c.Window("run-7")
	nested, _ := window.Window("tool-1")
	m, chat, usage := memoriesAt(t, window, ref), transcriptAt(t, nested, ref), client.NewUsage().In(window)
	try(m.Apply(ctx, creating("tea"))).must(t)
	try(chat.Append(ctx, saying("a", "b"))).must(t)
	all := try(chat.Snapshot(ctx)).must(t)

	var midway error
	for _, midway = range all.Messages(ctx) {
		closeWindow()
	}
	_, _, lookUp := m.Receipt(ctx, client.Operation{Position: "a"})
	for _, err := range []error{
		midway, lookUp,
		try(client.OpenTranscript(ctx, window, ref)).err,
		try(m.Apply(ctx, creating("coffee"))).err,
		try(m.Snapshot(ctx)).err,
		try(m.Reload(ctx)).err,
		try(chat.AppendFixed(ctx, client.Operation{Position: "a"}, saying("c"))).err,
		try(all.Get(ctx, 0)).err,
		usage.Use(client.MessageRef{}),
		try(usage.In(c).Count(client.MessageRef{})).err,
	} {
		wantError(t, err, client.ErrClosed)
	}
	wantContents(t, memoriesAt(t, c, ref), "tea")
}

func TestUsageCountsEachExactMessageOnceACall(t *testing.T) {
	t.Parallel()
	first, second, foreign := client.MessageRef{ID: "a"}, client.MessageRef{ID: "a", Index: 1}, client.MessageRef{ID: "b"}
	window, closeWindow := clientOf(t, env.Config()).Window("run-7")
	usage := client.NewUsage()
	wantError(t, errors.Join(usage.In(window).Use(first, second, first), usage.Use(first)), nil)
	closeWindow()
	for message, want := range map[client.MessageRef]int64{first: 2, second: 1, foreign: 0} {
		wantEqual(t, try(usage.Count(message)).must(t), want)
	}
}
