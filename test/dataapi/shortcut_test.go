package dataapi_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// managerTap counts the manager's writes to heads, and can lose the answer to the next one.
type managerTap struct {
	puts, patches atomic.Int64
	loseNext      atomic.Bool
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (tap *managerTap) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err != nil || r.Method == http.MethodGet || path.Base(path.Dir(r.URL.Path)) != "memories" {
			return response, err
		}
		if r.Method == http.MethodPut {
			tap.puts.Add(1)
		} else {
			tap.patches.Add(1)
		}
		if tap.loseNext.Swap(false) {
			return nil, errors.Join(response.Body.Close(), io.ErrUnexpectedEOF)
		}
		return response, nil
	})
}

func TestTheManagersOwnWrites(t *testing.T) {
	t.Parallel()
	e, tap := testenv.Start(t, func(o *testenv.Options) { o.Stopped = true }), new(managerTap)
	e.Manager.Config.Wrap(tap.wrap)
	e.StartManager(t)
	const changes = "memories/alice/changes"
	// settled returns a caller whose entity the manager wrote last, with no status write to come.
	settled := func(t *testing.T) caller {
		c := adminOf(t, e)
		c.ok(changes+"?create=true", "{}")
		e.Kubectl(t, c.namespace).Run("wait", "--for=condition=Ready", "memories/alice")
		c.ok(changes, creating("first"))
		return c
	}
	holds := func(c caller, want ...string) {
		c.Helper()
		var got []string
		for _, item := range call[shape.Items](c, "memories/alice/items", "").Items {
			got = append(got, item.Content)
		}
		if !slices.Equal(got, want) {
			c.Errorf("the items are %q, want %q", got, want)
		}
	}

	t.Run("skip the webhook", func(t *testing.T) {
		c := settled(t)
		puts, patches := tap.puts.Load(), tap.patches.Load()
		for _, text := range numbered("note", 40) {
			c.ok(changes, creating(text))
		}
		if puts, patches = tap.puts.Load()-puts, tap.patches.Load()-patches; puts < 40 || patches > 2 {
			t.Errorf("40 commits and their folds took %d PUTs and %d PATCHes", puts, patches)
		}
	})
	t.Run("are never decided on a stale head", func(t *testing.T) {
		c := settled(t)
		store, ref := storage.New(testenv.API(t, e.Config()), 0), storage.Ref{Kind: v1alpha1.KindMemories, Namespace: c.namespace, Name: "alice"}
		put := func(text string) {
			change := v1alpha1.Change{Action: v1alpha1.ActionPut, Key: "k", Value: &v1alpha1.Value{Content: text}}
			_, err := store.Patch(t.Context(), ref, "", []v1alpha1.Request{{Changes: []v1alpha1.Change{change}}})
			c.must(err)
		}
		for range 10 {
			put("theirs") // On the head that the manager remembers, the delete would be refused.
			c.ok(changes, `{"changes": [{"action": "delete", "key": "k"}]}`)
			c.ok(changes, `{"changes": [{"action": "put", "key": "k", "value": {"content": "ours"}}]}`)
			put("theirs") // And this put would change nothing.
			c.contains(c.ok(changes, `{"changes": [{"action": "put", "key": "k", "value": {"content": "ours"}}]}`), `"action":"update"`)
			c.ok(changes, `{"changes": [{"action": "delete", "key": "k"}]}`)
		}
	})
	t.Run("pass the contract", func(t *testing.T) {
		c := settled(t)
		kubectl := e.Kubectl(t, c.namespace)
		kubectl.Apply(`{apiVersion: mnemo.dev/v1alpha1, kind: ContentContract, metadata: {name: short-v1}, spec: {key: short, version: 1, rules: [{rule: "size(self.content) < 9"}]}}`)
		kubectl.Run("patch", "memories/alice", "--type=merge", "-p", `{"spec":{"contentContract":{"key":"short","version":1}}}`)
		for range 3 {
			c.ok(changes, creating("short"))
			c.refused(changes, creating("far too long"), "400 ContractViolation changes[0].value")
		}
	})
	t.Run("take no field of a manifest's head", func(t *testing.T) {
		c := adminOf(t, e)
		e.Kubectl(t, c.namespace).Apply(`{apiVersion: mnemo.dev/v1alpha1, kind: Memories, metadata: {name: alice, labels: {app: shop}}}`, "--server-side")
		for _, text := range []string{"a", "b", "c"} {
			c.ok(changes, creating(text))
		}
		holds(c, "a", "b", "c")
		if head := c.ok("memories/alice/head", ""); strings.Contains(head, "f:state") {
			t.Errorf("someone owns the state: %s", head)
		}
	})
	t.Run("are Uncertain and not resent if the answer is lost", func(t *testing.T) {
		c := settled(t)
		for _, text := range []string{"by the shortcut", "by a patch"} {
			tap.loseNext.Store(true)
			if got := c.try(changes, creating(text)); got.cause() != "504 Uncertain" || got.header.Get("Retry-After") != "" {
				t.Errorf("%s: got %s with %v", text, got.text, got.header)
			}
		}
		holds(c, "first", "by the shortcut", "by a patch")
	})
	t.Run("are stored if the webhook is called all the same", func(t *testing.T) {
		c := settled(t)
		e.Kubectl(t, "").Run("patch", "mutatingwebhookconfiguration/mnemo", "-p", `{"webhooks":[{"name":"memories.mnemo.dev","matchConditions":null}]}`)
		want, before := []string{"first"}, tap.patches.Load()
		testenv.Eventually(t, func() error {
			want = append(want, fmt.Sprint("note ", len(want)))
			if c.ok(changes, creating(want[len(want)-1])); tap.patches.Load() < before+5 {
				return errors.New("the API server still skips the webhook")
			}
			return nil
		})
		holds(c, want...)
	})
}
