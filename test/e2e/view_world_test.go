package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// viewWorld is a world with a Go client. Its Views call alice facts, chat chat, and the ConfigMap persona prompt.
type viewWorld struct {
	*world
	client *client.Client
}

const (
	factsSource  = `name: facts, memories: {name: alice}`
	chatSource   = `name: chat, transcript: {name: chat}`
	promptSource = `name: prompt, configMap: {name: persona}`
)

func newViewWorld(t *testing.T) viewWorld {
	t.Helper()
	w := newWorld(t)
	c, err := client.New(env.Config())
	if err != nil {
		t.Fatal(err)
	}
	return viewWorld{world: w, client: c}
}

func personaWith(data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: persona}\ndata: {" + data + "}\n"
}

func viewOf(name, spec string) string { return manifestOf("View", name, spec) }

func (w viewWorld) applyAll(manifests ...string) {
	w.t.Helper()
	w.Apply(strings.Join(manifests, "---\n"))
}

func (w viewWorld) view(name string) *v1alpha1.View {
	w.t.Helper()
	var v v1alpha1.View
	if err := env.Client.Get(w.t.Context(), ctrlclient.ObjectKey{Namespace: w.namespace, Name: name}, &v); err != nil {
		w.t.Fatal(err)
	}
	return &v
}

// awaitView waits until the Ready condition of the current spec has a reason and holds some words.
func (w viewWorld) awaitView(name, reason string, words ...string) (v *v1alpha1.View) {
	w.t.Helper()
	testenv.Eventually(w.t, func() error {
		v = w.view(name)
		ready := meta.FindStatusCondition(v.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || v.Status.ObservedGeneration != v.Generation || ready.Reason != reason ||
			slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(ready.Message, word) }) {
			return fmt.Errorf("Ready is %v, want %s with %q", ready, reason, words)
		}
		return nil
	})
	return v
}

// awaitUnready is awaitView for a View that must show nothing.
func (w viewWorld) awaitUnready(name, reason, companion string, words ...string) {
	w.t.Helper()
	status := w.awaitView(name, reason, words...).Status
	if status.Basis != nil || len(status.Entries) > 0 || !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionReady) ||
		!meta.IsStatusConditionTrue(status.Conditions, companion) {
		w.t.Fatalf("the status is %+v, want no capture, not Ready, and %s", status, companion)
	}
}

func (w viewWorld) awaitContents(name string, want ...string) (v *v1alpha1.View) {
	w.t.Helper()
	testenv.Eventually(w.t, func() error {
		v = w.view(name)
		if got := entryContents(v.Status.Capture); v.Status.Basis == nil || v.Status.ObservedGeneration != v.Generation || !slices.Equal(got, want) {
			return fmt.Errorf("the entries are %q with %v, want %q", got, v.Status.Conditions, want)
		}
		return nil
	})
	return v
}

func entryContents(c v1alpha1.Capture) (contents []string) {
	for _, entry := range c.Entries {
		contents = append(contents, entry.Content)
	}
	return contents
}

func (w viewWorld) tryInline(spec string) (v1alpha1.Capture, error) {
	answer, _, err := w.Try(viewOf("inline", "mode: Inline, "+spec), "create", "--dry-run=server", "-o=json", "-f", "-")
	if err != nil {
		return v1alpha1.Capture{}, err
	}
	var v v1alpha1.View
	if err := json.Unmarshal([]byte(answer), &v); err != nil {
		return v1alpha1.Capture{}, err
	}
	return *v.Capture, nil
}

func (w viewWorld) inline(spec string) v1alpha1.Capture {
	w.t.Helper()
	captured, err := w.tryInline(spec)
	w.must(err)
	return captured
}

func (w viewWorld) openView(c *client.Client, name string) *client.View {
	w.t.Helper()
	v, err := client.OpenView(w.t.Context(), c, client.Ref{Namespace: w.namespace, Name: name})
	w.must(err)
	return v
}

func (w viewWorld) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w viewWorld) wantError(err, want error) {
	w.t.Helper()
	if !errors.Is(err, want) {
		w.t.Fatalf("got %v, want %v", err, want)
	}
}

func (w viewWorld) wantStrings(got []string, want ...string) {
	w.t.Helper()
	if !slices.Equal(got, want) {
		w.t.Fatalf("got %.200q, want %.200q", got, want)
	}
}

func (w viewWorld) say(contents ...string) v1alpha1.Head {
	w.t.Helper()
	var request v1alpha1.Request
	for _, content := range contents {
		request.Messages = append(request.Messages, v1alpha1.Message{Role: v1alpha1.RoleUser, Content: content})
	}
	return w.write(w.chat, request)
}

func (w viewWorld) changeKey(action v1alpha1.Action, key, content string) v1alpha1.Head {
	w.t.Helper()
	change := v1alpha1.Change{Action: action, Key: key}
	if action != v1alpha1.ActionDelete {
		change.Value = &v1alpha1.Value{Content: content}
	}
	return w.write(w.alice, v1alpha1.Request{Changes: []v1alpha1.Change{change}})
}
