package client_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func TestSizeCountsWhatAnEntityHolds(t *testing.T) {
	t.Parallel()
	ctx, m := t.Context(), freshMemories(t)
	applied := try(m.Apply(ctx, creating("tea", strings.Repeat("x", 1000)))).must(t)
	size := try(m.Size(ctx)).must(t)
	if size.Count != 2 || size.Bytes < 1000 || size.Bytes > 1500 || size.Basis.Sequence != applied.After.Sequence {
		t.Errorf("got %+v", size)
	}
}

func TestAskingForTheLimitStoresNothing(t *testing.T) {
	t.Parallel()
	ctx, s, want := t.Context(), newSite(t), env.Manager.Options.MaxEntityBytes
	ref := s.memories("alice", v1alpha1.MemoriesSpec{}).Ref()
	wantEqual(t, try(s.MaxEntityBytes(ctx, v1alpha1.KindMemories, ref)).must(t), want)
	wantEqual(t, try(s.MaxEntityBytes(ctx, v1alpha1.KindTranscript, s.ref("chat"))).must(t), want)
	head := memoriesObject(ref)
	s.ok(nil, env.Client.Get(ctx, kube.ObjectKeyFromObject(head), head))
	wantEqual(t, len(head.Annotations)+len(s.names("Transcript")), 0)

	try(s.MaxEntityBytes(ctx, "View", ref)).fails(t, client.ErrInvalid)
	try(s.MaxEntityBytes(ctx, v1alpha1.KindMemories, client.Ref{})).fails(t, client.ErrInvalid)
	stranger := clientOf(t, env.User(t, s.namespace, "stranger"))
	try(stranger.MaxEntityBytes(ctx, v1alpha1.KindMemories, ref)).fails(t, client.ErrForbidden)
}

func TestTheLimitIsZeroIfTheManagerDoesNotTell(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// Under another name of the same length, the annotation means nothing to the manager.
	deaf := s.intercepted(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		body := try(io.ReadAll(r.Body)).must(t)
		unknown := strings.Repeat("x", len(budget.LimitAnnotation))
		r.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte(budget.LimitAnnotation), []byte(unknown), 1)))
		return next.RoundTrip(r)
	})
	wantEqual(t, try(deaf.MaxEntityBytes(t.Context(), v1alpha1.KindMemories, s.ref("alice"))).must(t), 0)
}
