package semantic_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func (s *site) viewSpec(query string) v1alpha1.ViewSpec {
	return v1alpha1.ViewSpec{Sources: []v1alpha1.ViewSource{{
		Name: "facts", Memories: &v1alpha1.SourceReference{Name: s.ref.Name},
		Select: &v1alpha1.Select{Search: &v1alpha1.SelectSearch{Query: query}},
	}}}
}

func (s *site) awaitPublished(v *client.View, want string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		if shown, err := v.Published(s.Context()); err != nil || describe(shown) != want {
			return fmt.Errorf("the View shows %q, want %q: %w", describe(shown), want, err)
		}
		return nil
	})
}

func (s *site) plugin(args ...string) string {
	s.Helper()
	var out bytes.Buffer
	args = append(args, "--kubeconfig", env.Kubeconfig, "-n", s.ref.Namespace)
	if plugin.Run(s.Context(), "test", args, genericiooptions.IOStreams{Out: &out, ErrOut: &out}) != 0 {
		s.Fatal(out.String())
	}
	return out.String()
}

func TestEveryWayOfSearchingGoesByMeaningOnceTheEntityOptsIn(t *testing.T) {
	s, ctx := newSite(t, v1alpha1.KindMemories, v1alpha1.Settings{}), t.Context()
	s.write(append(others(200), allergy)...)
	live := must(client.EnsureView(ctx, s.client, client.Ref{Namespace: s.ref.Namespace, Name: "live"}, s.viewSpec(snacks)))
	s.awaitPublished(live, "")
	s.wantFound(snacks, "")
	if calls := mock.Calls()[s.earlier:]; len(calls) > 0 {
		t.Fatalf("before opting in, the embedder was sent %v", calls)
	}

	s.patchSpec(`{"search":{"semantic":true}}`)
	s.awaitVectors()
	s.awaitPublished(live, allergy)
	for name, c := range map[string]*client.Client{"directly": s.client, "data API": must(client.New(env.Config(), client.WithDataAPI()))} {
		v, query := must(client.OpenView(ctx, c, live.Ref())), client.Query{Text: snacks}
		for way, found := range map[string]client.Capture{
			"Search":    must(c.Search(ctx, s.ref.Kind, s.entity(), query)),
			"SearchAll": must(c.SearchAll(ctx, s.ref.Kind, s.ref.Namespace, "", query)),
			"Capture":   must(c.Capture(ctx, s.ref.Namespace, s.viewSpec(snacks))),
			"CaptureAt": must(v.CaptureAt(ctx, must(v.Capture(ctx)).Basis)),
			"Published": must(v.Published(ctx)),
		} {
			if describe(found) != allergy || found.Entries[0].MeaningScore != found.Entries[0].Score {
				t.Errorf("%s, %s: got %+v", name, way, found)
			}
		}
	}
	inline := fmt.Sprintf(`{"apiVersion":"mnemo.dev/v1alpha1","kind":"View","metadata":{"name":"v"},"spec":{"mode":"Inline",
		"sources":[{"name":"f","memories":{"name":"zoe"},"select":{"search":{"query":%q}}}]}}`, snacks)
	recall := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"recall","arguments":{"query":%q}}}`, snacks)
	mcp := testenv.API(t, env.Config()).Post().AbsPath(storage.DataAPI, "namespaces", s.ref.Namespace, "memories/zoe/mcp").
		SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json, text/event-stream")
	for way, answer := range map[string]string{
		"Inline View": env.Kubectl(t, s.ref.Namespace).Pipe(inline, "create", "--dry-run=server", "-o", "json", "-f", "-"),
		"plugin":      s.plugin("search", "memories/zoe", snacks, "-o", "json"),
		"MCP":         string(must(mcp.Body([]byte(recall)).DoRaw(ctx))),
	} {
		if !strings.Contains(answer, allergy) || !strings.Contains(answer, "meaningScore") || strings.Contains(answer, "Valve") {
			t.Errorf("%s: got %.600s", way, answer)
		}
	}
	s.wantFound("zebra", "")
	if hit := s.search("peanuts").Entries[0]; hit.WordScore <= 0 || hit.MeaningScore <= 0 {
		t.Errorf("by both: got %+v", hit)
	}
}

func TestAClientThatMayNotUseTheManagerSaysThatItWentByWords(t *testing.T) {
	s := newSite(t, v1alpha1.KindMemories, semantic())
	s.write(allergy)
	s.awaitVectors()
	reads := rbacv1.PolicyRule{APIGroups: []string{"mnemo.dev"}, Resources: []string{"memories", "pages"}, Verbs: []string{"get"}}
	reader := must(client.New(env.User(t, s.ref.Namespace, "reader", reads)))
	found := must(reader.Search(t.Context(), s.ref.Kind, s.entity(), client.Query{Text: "peanuts"}))
	if got := describe(found); got != allergy+" (NoEmbedder 0)" {
		t.Errorf("got %s", got)
	}
}

func TestLanguageAndHalfLifeTakeEffectAtOnce(t *testing.T) {
	s, now := newSite(t, v1alpha1.KindMemories, v1alpha1.Settings{}), time.Now()
	must(s.memories.Apply(t.Context(), []client.Change[any]{
		{Action: client.Create, Value: client.Value[any]{Content: "Bestellungen: Gent"}, At: now.AddDate(-1, 0, 0)},
		{Action: client.Create, Value: client.Value[any]{Content: "Bestellungen: Brügge"}, At: now.AddDate(0, 0, -7)},
	}))
	const oldestFirst, newestFirst = "Bestellungen: Gent Bestellungen: Brügge", "Bestellungen: Brügge Bestellungen: Gent"
	live := must(client.EnsureView(t.Context(), s.client, client.Ref{Namespace: s.ref.Namespace, Name: "live"}, s.viewSpec("Bestellung")))
	s.awaitPublished(live, "")
	s.wantFound("Bestellung", "")
	s.patchSpec(`{"search":{"language":"de"}}`)
	s.wantFound("Bestellung", oldestFirst)
	if out := s.plugin("search", "memories/zoe", "Bestellung", "--half-life", "30d", "--limit", "1"); !strings.Contains(out, "Brügge") {
		t.Errorf("with --half-life: got %s", out)
	}
	s.patchSpec(`{"search":{"halfLife":"30d"}}`)
	s.wantFound("Bestellung", newestFirst)
	s.awaitPublished(live, newestFirst)
	ageless := must(s.client.Search(t.Context(), s.ref.Kind, s.entity(), client.Query{Text: "Bestellung", HalfLife: "0"}))
	if describe(ageless) != oldestFirst {
		t.Errorf("with a half-life of 0: got %s", describe(ageless))
	}

	for search, want := range map[string]string{
		`{"language":"german"}`: "spec.search.language: must be one of", `{"halfLife":"30"}`: "spec.search.halfLife: must be",
		`{"embedderURL":"http://localhost/v1"}`: "embedderURL",
	} {
		_, stderr, err := env.Kubectl(t, s.ref.Namespace).Try("", "patch", "memories", "zoe", "--type=merge", "-p", `{"spec":{"search":`+search+`}}`)
		if err == nil || !strings.Contains(stderr, want) {
			t.Errorf("%s: got %s", search, stderr)
		}
	}
	if _, err := s.client.Search(t.Context(), s.ref.Kind, s.entity(), client.Query{Text: "x", HalfLife: "soon"}); !strings.Contains(fmt.Sprint(err), "halfLife: must be") {
		t.Errorf("got %v", err)
	}
}
