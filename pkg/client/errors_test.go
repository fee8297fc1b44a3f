package client_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestAMissingPageIsCorruptAndNeverEmptyOrNoReceipt(t *testing.T) {
	t.Parallel()
	ctx, p, op := t.Context(), startFaultyProxy(t), operation("remember")
	m := memoriesAt(t, p.client, freshRef(t))
	try(m.ApplyFixed(ctx, op, byKey(client.Create, "k", "tea"))).must(t)
	foldMemories(t, m.Ref())

	p.losePages.Store(true)
	try(m.Snapshot(ctx)).fails(t, client.ErrCorrupt)
	try(m.ReadKey(ctx, "k")).fails(t, client.ErrCorrupt)
	try(m.ApplyFixed(ctx, op, byKey(client.Create, "k", "tea"))).fails(t, client.ErrCorrupt)
	_, _, err := m.Receipt(ctx, op)
	wantError(t, err, client.ErrCorrupt)

	p.losePages.Store(false)
	wantContents(t, m, "tea")
}

func TestAnEntityThatWaitsForItsPagesIsBusy(t *testing.T) {
	t.Parallel()
	ctx, p, original := t.Context(), startFaultyProxy(t), freshMemories(t)
	try(original.Apply(ctx, creating("tea"))).must(t)
	foldMemories(t, original.Ref())
	head := memoriesObject(original.Ref())
	wantError(t, env.Client.Get(ctx, kube.ObjectKeyFromObject(head), head), nil)
	ref := freshRef(t)
	restored := memoriesObject(ref)
	restored.State = head.State
	wantError(t, env.Client.Create(ctx, restored), nil)

	m := memoriesAt(t, p.client, ref)
	try(m.Snapshot(ctx)).fails(t, client.ErrBusy)

	// The write keeps being resent until a different answer ends it.
	p.faults <- func(w http.ResponseWriter, commit func(http.ResponseWriter)) { commit(w) }
	p.faults <- answerWith(http.StatusForbidden, false)
	try(m.Apply(ctx, creating("coffee"))).fails(t, client.ErrForbidden)
	wantEqual(t, p.patches.Load(), 2)
}

func TestAClusterWithoutMnemoIsNotAMissingEntity(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	c, ref := clientOf(t, &rest.Config{Host: server.URL}), client.Ref{Namespace: "default", Name: "alice"}
	for _, err := range []error{
		try(client.OpenTranscript(t.Context(), c, ref)).err,
		try(client.EnsureTranscript(t.Context(), c, ref, v1alpha1.TranscriptSpec{})).err,
	} {
		if err == nil || errors.Is(err, client.ErrNotFound) || !strings.Contains(err.Error(), "check that Mnemo is installed") {
			t.Errorf("got %v", err)
		}
	}
}
