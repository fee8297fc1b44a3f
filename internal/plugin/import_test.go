package plugin_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer/source"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
	"github.com/mnemo-operator/mnemo/pkg/client"
	"github.com/mnemo-operator/mnemo/pkg/mnemotest"
)

// decode keeps numbers as they are spelt.
func decode[T any](t testing.TB, text string) (v T) {
	t.Helper()
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&v); err != nil {
		t.Fatalf("%v in %.200s", err, text)
	}
	return v
}

type item struct {
	ID, Key, Content string
	Metadata         any
}

func (u *user) items(name string) []item {
	u.t.Helper()
	return decode[struct{ Items []item }](u.t, u.run("", "get", name, "-o", "json")).Items
}

// wantNumbered checks that a collection holds the lines of numbered once each, in order.
func (u *user) wantNumbered(name string, count int) {
	u.t.Helper()
	items := u.items(name)
	for i, item := range items {
		if !strings.HasPrefix(item.Content, strconv.Itoa(i+1)+" ") {
			u.t.Fatalf("item %d is %.20q", i+1, item.Content)
		}
	}
	if len(items) != count {
		u.t.Fatalf("there are %d items, want %d", len(items), count)
	}
}

// threeBatches is a file that takes three requests.
var threeBatches = numbered(60, `{"content":"# `+strings.Repeat("x", 10_000)+`"}`)

func (u *user) importWith(ctx context.Context, config *rest.Config, progress func(int)) error {
	file, err := source.Parse(strings.NewReader(threeBatches), v1alpha1.KindMemories, source.Options{})
	c, clientErr := client.New(config)
	if err := errors.Join(err, clientErr); err != nil {
		return err
	}
	plan, err := importer.NewPlan(ctx, c, client.Ref{Namespace: u.namespace, Name: "m"}, file, importer.DuplicatesAuto)
	if err != nil {
		return err
	}
	return plan.Run(ctx, progress)
}

func TestAnInterruptedImportResumes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if err := u.importWith(ctx, env.Config(), func(int) { interrupt() }); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first run ended with %v", err)
	}
	written := len(u.items("m"))
	if got := strings.Fields(u.run(threeBatches, "import", "memories/m", "-")); written == 0 || got[len(got)-1] != strconv.Itoa(written) {
		t.Errorf("after %d items, the second run said %q", written, got)
	}
	u.wantNumbered("m", 60)
}

func TestAnImportSettlesLostResponses(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	config, loseNextResponse := mnemotest.Lossy(env.Config())
	if err := u.importWith(t.Context(), config, func(int) { loseNextResponse() }); err != nil {
		t.Fatal(err)
	}
	u.wantNumbered("m", 60)
}

func TestImportsOfOneFileAtOnceStoreItOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			if err := u.importWith(t.Context(), env.Config(), func(int) {}); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	u.wantNumbered("m", 60)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// intercepted is an administrator's config whose requests are first shown to see, which may change them.
func intercepted(see func(*http.Request)) *rest.Config {
	config := env.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			r = r.Clone(r.Context())
			see(r)
			return next.RoundTrip(r)
		})
	})
	return config
}

func TestAnImportSeesAnotherThatRunsWhileItPlans(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	firstLine, _, _ := strings.Cut(threeBatches, "\n")
	u.run(firstLine, "import", "memories/m", "-")
	// The reads of the head are for the handle, the size, the receipts, and then the contract.
	var reads atomic.Int64
	config := intercepted(func(r *http.Request) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/memories/m") && reads.Add(1) == 4 {
			if _, stderr, code := u.try(t.Context(), threeBatches, "import", "memories/m", "-"); code != 0 {
				t.Error(stderr)
			}
		}
	})
	if err := u.importWith(t.Context(), config, func(int) {}); err != nil {
		t.Fatal(err)
	}
	u.wantNumbered("m", 60)
}

func TestAnImportRefusesAContractWithOtherChecksThanWerePinned(t *testing.T) {
	t.Parallel()
	const contract = `{"apiVersion":"mnemo.dev/v1alpha1","kind":"ContentContract","metadata":{"name":"notes-v1"},
		"spec":{"key":"notes","version":1,"rules":[{"rule":%q}]}}`
	u, elsewhere := newUser(t), env.Namespace(t)
	env.Kubectl(t, elsewhere).Apply(fmt.Sprintf(contract, "self.content != 'a'"))
	env.Kubectl(t, u.namespace).Apply(fmt.Sprintf(contract, "self.content != 'b'"))
	env.Kubectl(t, u.namespace).Apply(`{"apiVersion":"mnemo.dev/v1alpha1","kind":"Memories","metadata":{"name":"m"},
		"spec":{"contentContract":{"key":"notes","version":1}}}`)
	// Only the importer is shown the other contract, so a write would pass.
	config := intercepted(func(r *http.Request) {
		r.URL.Path = strings.Replace(r.URL.Path, u.namespace+"/contentcontracts/", elsewhere+"/contentcontracts/", 1)
	})
	err := u.importWith(t.Context(), config, func(int) {})
	if !errors.Is(err, client.ErrContractViolation) || !strings.Contains(err.Error(), "has other checks") {
		t.Errorf("got %v", err)
	}
	u.wantNumbered("m", 0)
}

func TestAnImportKeepsToTheManagersLimit(t *testing.T) {
	env.Reconfigure(t, func(o *manager.Options) { o.MaxEntityBytes = 400_000 })
	u, text := newUser(t), strings.Repeat("x", 10_000)
	refused := func(entity, file, line string) {
		t.Helper()
		_, stderr, code := u.try(t.Context(), file, "import", entity, "-")
		if code == 0 || !strings.Contains(stderr, line+": from here on") || !strings.Contains(stderr, "may hold 400000") {
			t.Errorf("importing into %s: %s", entity, stderr)
		}
	}
	refused("memories/m", threeBatches, "line 40")
	refused("transcript/chat", numbered(60, `{"role":"user","content":"# `+text+`"}`), "line 40")
	if made := env.Kubectl(t, u.namespace).Run("get", "memories,transcripts", "-o", "name"); made != "" {
		t.Errorf("refused imports made %s", made)
	}

	// What the entity holds counts, and an update counts only for what it adds.
	u.run(numbered(39, `{"key":"k#","content":"# `+text+`"}`), "import", "memories/m", "-")
	refused("memories/m", `{"content":"`+text+`"}`, "line 1")
	u.run(numbered(3, `{"key":"k#","content":"# y`+text[1:]+`"}`), "import", "memories/m", "-")
	u.wantNumbered("m", 39)
	u.run(`{"content":"`+text+`"}`+"\n"+`{"key":"k1","content":"short"}`, "import", "memories/m", "-")

	// Someone who may not write cannot ask for the limit, and still gets a dry run.
	reader := env.User(t, u.namespace, "reader", rbacv1.PolicyRule{
		APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"memories", "pages"}, Verbs: []string{"get"},
	})
	u.kubeconfig = env.KubectlFor(t, u.namespace, reader).Kubeconfig
	u.run(threeBatches, "import", "memories/new", "-", "--dry-run")
}

func TestAnImportThatExactlyFitsIsNotRefused(t *testing.T) {
	u, file := newUser(t), numbered(500, `{"key":"k#","content":"#"}`)
	u.run(file, "import", "memories/first", "-")
	var first v1alpha1.Memories
	if err := env.Client.Get(t.Context(), types.NamespacedName{Namespace: u.namespace, Name: "first"}, &first); err != nil {
		t.Fatal(err)
	}
	env.Reconfigure(t, func(o *manager.Options) { o.MaxEntityBytes = first.State.Bytes })
	u.run(file, "import", "memories/second", "-")
}

func TestAnImportAsksForTheLimitOnce(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	c, clientErr := client.New(intercepted(func(r *http.Request) {
		if r.Method == http.MethodPatch {
			asked.Add(1)
		}
	}))
	conversations := strings.NewReader(numbered(5, `{"messages":[{"role":"user","content":"#"}]}`))
	file, err := source.Parse(conversations, v1alpha1.KindTranscript, source.Options{})
	if err := errors.Join(err, clientErr); err != nil {
		t.Fatal(err)
	}
	_, err = importer.NewPlan(t.Context(), c, client.Ref{Namespace: env.Namespace(t), Name: "chat"}, file, importer.DuplicatesAuto)
	if err != nil || asked.Load() != 1 {
		t.Errorf("asked %d times: %v", asked.Load(), err)
	}
}

func TestUpdatesOfTextAndMetadataAtOnceKeepBoth(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("", "add", "m", "0", "--create", "--key=k")
	for round := range 5 {
		want := strconv.Itoa(round + 1)
		var runs sync.WaitGroup
		for _, change := range []string{want, "--metadata=" + want} {
			runs.Go(func() {
				if _, stderr, code := u.try(t.Context(), "", "update", "m", "k", change); code != 0 {
					t.Error(stderr)
				}
			})
		}
		runs.Wait()
		if got := u.items("m")[0]; got.Content != want || got.Metadata != json.Number(want) {
			t.Fatalf("round %s left %+v", want, got)
		}
	}
}

func TestRealConversationsComeBackEqual(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(corpus.Path(t, "chat", "*.jsonl"))
	if len(paths) == 0 {
		t.Fatal("there are no conversations")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			u := newUser(t)
			format, _, _ := strings.Cut(filepath.Base(path), ".")
			u.run("", "import", "transcript/chat", path)
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
				request := decode[struct {
					System, Instructions any
					Messages, Input      []any
				}](t, line)
				var want []any
				for _, prompt := range []any{request.System, request.Instructions} {
					if prompt != nil && prompt != "" {
						want = append(want, map[string]any{"role": "system", "content": prompt})
					}
				}
				want = append(append(want, request.Messages...), request.Input...)
				if diff := cmp.Diff(want, decode[[]any](t, u.run("", "log", fmt.Sprint("chat-", i), "-o", format))); diff != "" {
					t.Fatalf("line %d: %s", i+1, diff)
				}
			}
		})
	}
}

func TestRealMemoriesImportOnce(t *testing.T) {
	t.Parallel()
	graph, err := os.ReadFile(corpus.Path(t, "memory", "mcp-memory.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	facts := 0
	for line := range strings.Lines(string(graph)) {
		facts += max(len(decode[struct{ Observations []string }](t, line).Observations), 1)
	}
	u := newUser(t)
	for name, want := range map[string]int{"mcp-memory.jsonl": facts, "mem0-js-getAll.json": 4} {
		for range 2 {
			u.run("", "import", "memories/"+name[:3], corpus.Path(t, "memory", name))
			if got := len(u.items(name[:3])); got != want {
				t.Errorf("%s gave %d memories, want %d", name, got, want)
			}
		}
	}
}

// BenchmarkImport imports files of 100-byte memories into new collections. Run it with -benchtime=1x.
func BenchmarkImport(b *testing.B) {
	const text = `"content":"# is a memory of about one hundred bytes, which is what a sentence or two of fact comes to."`
	for _, shape := range []struct{ name, line string }{{"keyless", `{` + text + `,"metadata":{"n":#}}`}, {"keyed", `{` + text + `,"key":"k#"}`}} {
		for _, count := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(shape.name, "/", count), func(b *testing.B) {
				file := numbered(count, shape.line)
				var u *user
				for b.Loop() {
					u = newUser(b)
					u.run(file, "import", "memories/m", "-")
				}
				u.wantNumbered("m", count)
			})
		}
	}
}
