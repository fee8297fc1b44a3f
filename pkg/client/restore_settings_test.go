package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func (s site) stored(name string) (m v1alpha1.Memories) {
	s.t.Helper()
	s.ok(nil, env.Client.Get(s.t.Context(), ctrlclient.ObjectKey{Namespace: s.namespace, Name: name}, &m))
	return m
}

func TestARestoreKeepsLabelsAnnotationsAndSettings(t *testing.T) {
	t.Parallel()
	source, target := newSite(t), newSite(t)
	source.contract("size(self.content) < 3")
	m := source.memories("alice", v1alpha1.MemoriesSpec{})
	source.ok(m.Apply(t.Context(), []rawChange{rawNote("too long for the next contract", "")}))
	env.Kubectl(t, source.namespace).Apply(`
apiVersion: mnemo.dev/v1alpha1
kind: Memories
metadata:
  name: alice
  labels: {example.com/user: alice, empty: "", applyset.kubernetes.io/part-of: applyset-1}
  annotations: {example.com/note: "<b> 仓库 \n"}
spec:
  history: {limit: 0, metadataFields: [topic]}
  deletionProtection: true
  contentContract: {key: notes, version: 1}
`)
	first, original := source.export(m), source.stored("alice")

	if _, err := target.Restore(t.Context(), target.ref("alice"), strings.NewReader(first)); !errors.Is(err, client.ErrTargetNotFound) {
		t.Fatalf("without the contract that spec names: %v", err)
	}
	target.contract("size(self.content) < 3")
	target.ok(target.Restore(t.Context(), target.ref("alice"), strings.NewReader(first)))
	restored := target.stored("alice")
	want := []any{map[string]string{"example.com/user": "alice", "empty": ""}, map[string]string{"example.com/note": "<b> 仓库 \n"}, original.Spec}
	if diff := cmp.Diff(want, []any{restored.Labels, restored.Annotations, restored.Spec}); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(first, target.export(target.memories("alice", v1alpha1.MemoriesSpec{}))); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedRestoreRemovesItsProtectedHeadAndAPlainDeleteCannot(t *testing.T) {
	t.Parallel()
	source, s := newSite(t), newSite(t)
	m := source.memories("alice", v1alpha1.MemoriesSpec{Settings: v1alpha1.Settings{DeletionProtection: true}})
	source.ok(m.Apply(t.Context(), bulkNotes(1)))
	config, kubectl := env.User(t, s.namespace, "restorer"), env.Kubectl(t, s.namespace)
	env.Bind(t, s.namespace, "restorer", "mnemo-restorer")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return interceptor{next: next, handle: func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if !isHeadCreate(r) {
				return next.RoundTrip(r)
			}
			kubectl.Run("delete", "pages", "--all")
			defer cancel()
			response, err := next.RoundTrip(r)
			if _, _, err := kubectl.Try("", "delete", "memories", "alice"); err == nil || !strings.Contains(err.Error(), "is protected") {
				t.Errorf("a plain delete during the restore: %v", err)
			}
			return response, err
		}}
	})
	_, err := try(client.New(config)).must(t).Restore(ctx, s.ref("alice"), strings.NewReader(source.export(m)))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.holdsNothing("protected")
}

func TestARestoreBesideItsOriginalWarnsOfTheSharedID(t *testing.T) {
	t.Parallel()
	s, elsewhere := newSite(t), newSite(t)
	export := s.export(s.memories("alice", v1alpha1.MemoriesSpec{}))
	s.memories("unrelated", v1alpha1.MemoriesSpec{})
	restore := func(s site) string {
		inventory := try(s.Restore(t.Context(), s.ref("copy"), strings.NewReader(export))).must(t)
		return string(try(json.Marshal(inventory)).must(t))
	}
	if said := restore(elsewhere); strings.Contains(said, "warning") {
		t.Errorf("in another namespace: %s", said)
	}
	if said := restore(s); !strings.Contains(said, `\"alice\" has the same id`) {
		t.Errorf("beside the original: %s", said)
	}
}
