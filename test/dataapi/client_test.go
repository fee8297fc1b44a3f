package dataapi_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/dataapi"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
	"github.com/mnemo-operator/mnemo/pkg/mnemotest"
)

func (c caller) goClient(options ...client.Option) *client.Client {
	made, err := client.New(c.config, options...)
	c.must(err)
	return made
}

func TestTheGoClientGivesTheSameThroughTheDataAPIWithNoAccessToPages(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	ctx, ref := t.Context(), client.Ref{Namespace: c.namespace, Name: "alice"}
	c.ok("memories/alice/changes?create=true", "{}")
	c.ok("transcripts/alice/messages?create=true", `{"messages": [{"role": "user", "content": "Any tea?\u007f", "metadata": {"a": null}},
		{"format": "anthropic", "message": {"role":"assistant","content":"Green tea."}}]}`)
	direct, viaAPI := c.goClient(), c.as("via-api", route("*", "*")).goClient(client.WithDataAPI())

	m, err := client.OpenMemories[json.RawMessage](ctx, viaAPI, ref)
	c.must(err)
	put := []client.Change[json.RawMessage]{{
		Action: client.Put, Key: "drink", Reason: "said so", TTL: new(time.Hour),
		Value: client.Value[json.RawMessage]{Content: "Likes tea.", Metadata: json.RawMessage(`{"n":12345678901234567890,"s":"\u202e<"}`)},
	}}
	applied, err := m.Apply(ctx, put)
	c.must(err)
	if done := applied.Changes[0]; done.Action != client.Create || done.Reason != "said so" || done.ExpiresAt.IsZero() || applied.Before.Sequence != 0 || applied.After.Sequence != 1 {
		t.Errorf("got %+v", applied)
	}
	if _, err := m.Apply(ctx, put, client.Expect(applied.Before)); !errors.Is(err, client.ErrBasisConflict) {
		t.Errorf("a stale write got %v", err)
	}
	c.fold(v1alpha1.KindMemories, "alice")
	c.fold(v1alpha1.KindTranscript, "alice")

	query, source := client.Query{Text: "tea"}, &v1alpha1.SourceReference{Name: "alice"}
	spec := v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{
		{Name: "facts", Memories: source, Select: &v1alpha1.Select{All: true}}, {Name: "chat", Transcript: source, Select: &v1alpha1.Select{All: true}},
	}}
	for name, read := range map[string]func(*client.Client) (any, error){
		"Capture": func(c *client.Client) (any, error) { return c.Capture(ctx, ref.Namespace, spec) },
		"Search":  func(c *client.Client) (any, error) { return c.Search(ctx, v1alpha1.KindTranscript, ref, query) },
		"SearchAll": func(c *client.Client) (any, error) {
			return c.SearchAll(ctx, v1alpha1.KindMemories, ref.Namespace, "", query)
		},
		"Snapshot": func(c *client.Client) (any, error) {
			m, err := client.OpenMemories[json.RawMessage](ctx, c, ref)
			if err != nil {
				return nil, err
			}
			all, err := m.Snapshot(ctx)
			return all.Items[0].Value, err
		},
	} {
		want, err := read(direct)
		c.must(err)
		got, err := read(viaAPI)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	if _, err := viaAPI.Search(ctx, v1alpha1.KindMemories, client.Ref{Namespace: c.namespace, Name: "bob"}, query); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("a search of no entity got %v", err)
	}
}

func TestAGoClientThatMayOnlyAppendSettlesALostAnswer(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	ctx := t.Context()
	c.ok("transcripts/chat/messages?create=true", saying("secret"))
	lossy, lose := mnemotest.Lossy(c.as("appender", route("create", "transcripts/messages", "chat")).config)
	chat, err := client.OpenTranscript(ctx, c.with(lossy).goClient(client.WithDataAPI()), client.Ref{Namespace: c.namespace, Name: "chat"})
	c.must(err)
	op, hello := client.Operation{ContextID: "run", Position: "1"}, []client.Message{{Role: v1alpha1.RoleUser, Content: "Hello."}}
	lose()
	if _, err := chat.AppendFixed(ctx, op, hello); !errors.Is(err, client.ErrUncertain) {
		t.Fatalf("a lost answer gave %v", err)
	}
	_, err = chat.Reload(ctx)
	c.must(err)
	var replayed bool
	if receipt, err := chat.AppendFixed(ctx, op, hello, client.ReportReplay(&replayed)); err != nil || !replayed || *receipt.Start != 1 {
		t.Errorf("the resend got %+v, %v, replayed %t", receipt, err, replayed)
	}
	if _, err := chat.Get(ctx, 0); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("a read got %v", err)
	}
	if _, err := chat.Retract(ctx, 0); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("a retraction got %v", err)
	}
}

func TestThePluginWorksWhereTheDataAPIDoesNot(t *testing.T) {
	t.Parallel()
	e := testenv.Start(t)
	c, kubectl := adminOf(t, e), e.Kubectl(t, "")
	works := func(user caller, word string) {
		t.Helper()
		user.plugin("add", "alice", "Likes "+word, "--create")
		c.contains(user.plugin("search", "memories/alice", word), "Likes "+word)
	}
	awaitCode := func(code int) {
		testenv.Eventually(t, func() error {
			if got := c.try("memories/alice/items", ""); got.code != code || strings.Contains(got.text, "error trying to reach") {
				return errors.New(got.text)
			}
			return nil
		})
	}
	works(c.as("released", rbacv1.PolicyRule{APIGroups: []string{"mnemo.dev"}, Resources: []string{"*"}, Verbs: []string{"*"}}), "roles")
	kubectl.Run("patch", "apiservice", dataapi.APIService, "--type=merge", "-p", `{"spec":{"service":{"name":"missing"}}}`)
	awaitCode(http.StatusServiceUnavailable)
	works(c, "outages")
	kubectl.Run("delete", "apiservice", dataapi.APIService)
	awaitCode(http.StatusNotFound)
	works(c, "absence")
}
