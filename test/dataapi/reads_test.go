package dataapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func TestPagesOfItemsHaveNoGapOrRepeatUnderWrites(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	want := numbered("item", 251)
	c.ok("memories/alice/changes?create=true", creating(want...))
	var got []string
	var last string
	for next := ""; ; {
		page := call[shape.Items](c, "memories/alice/items?limit=40&continue="+next, "")
		for _, item := range page.Items {
			got = append(got, item.Content)
		}
		if next = page.Continue; next == "" {
			break
		}
		// A delete behind the reader shifts every later item, an update must not move one, and a new one comes last.
		last, want = next, append(want, fmt.Sprint("late ", len(want)))
		c.write("memories/alice/changes", fmt.Sprintf(`{"changes": [{"action": "delete", "memoryId": %q},
			{"action": "update", "memoryId": %q, "value": {"content": "updated"}}, {"action": "create", "value": {"content": %q}}]}`,
			page.Items[0].ID, page.Items[1].ID, want[len(want)-1]))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	env.Kubectl(t, c.namespace).Run("delete", "memories/alice")
	c.ok("memories/alice/changes?create=true", creating("another"))
	c.refused("memories/alice/items?continue="+last, "", "409 BasisConflict")
}

func TestLargeContentComesInPagesAndInOneCapture(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	c := newAdmin(t)
	const count = 8
	for _, text := range numbered(strings.Repeat("lorem ipsum ", 34_000), count) {
		c.write("memories/alice/changes?create=true", creating(text))
		c.write("transcripts/chat/messages?create=true", saying(text))
	}
	if page := call[shape.Items](c, "memories/alice/items", ""); len(page.Items) != 3 || page.Continue == "" {
		t.Errorf("a page has %d items of 400 KB, and continue %q", len(page.Items), page.Continue)
	}
	if page := call[shape.Messages](c, "transcripts/chat/messages?last=7", ""); len(page.Messages) != 3 || *page.Rest != (v1alpha1.Range{Start: 4, Count: 4}) {
		t.Errorf("a page has %d messages of 400 KB, and the rest %v", len(page.Messages), page.Rest)
	}
	spec := func(sources int) string {
		var each []string
		for _, name := range numbered("source", sources) {
			each = append(each, `{"name": "`+name+`", "transcript": {"name": "chat"}, "select": {"all": true}}`)
		}
		return `{"spec": {"sources": [` + strings.Join(each, ",") + `]}}`
	}
	if captured := call[shape.Capture](c, "captures", spec(5)); len(captured.Entries) != 5*count {
		t.Errorf("a capture of 15.6 MiB has %d entries", len(captured.Entries))
	}
	c.refused("captures", spec(6), "400 TooLarge")
}

func TestAnswersAreWhatThePluginPrints(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	c.ok("memories/alice/changes?create=true", `{"changes": [{"action": "create", "key": "drink", "ttlSeconds": 9999, "value": {"content": "Likes tea.", "metadata": {"n": 1}}}]}`)
	c.ok("transcripts/chat/messages?create=true", `{"messages": [{"role": "user", "content": "Any tea?"},
		{"format": "openai-chat", "message": {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "brew", "arguments": "{}"}}]}},
		{"role": "user", "content": "Never mind."}]}`)
	const spec = `{"sources": [{"name": "facts", "memories": {"name": "alice"}, "select": {"all": true}}, {"name": "chat", "transcript": {"name": "chat"}, "select": {"last": 9}}]}`
	kubectl := env.Kubectl(t, c.namespace)
	kubectl.Apply(`{"apiVersion": "mnemo.dev/v1alpha1", "kind": "View", "metadata": {"name": "turn"}, "spec": ` + spec + `}`)

	// This user has the role as it was before the data API, so the plugin works each answer out itself.
	direct := c.as("direct", rbacv1.PolicyRule{APIGroups: []string{"mnemo.dev"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}})
	// And this one can get no object but the View.
	viaAPI := c.as("via-api", route("*", "*"), rbacv1.PolicyRule{APIGroups: []string{"mnemo.dev"}, Resources: []string{"views"}, Verbs: []string{"get"}})
	c.fold(v1alpha1.KindMemories, "alice")
	c.fold(v1alpha1.KindTranscript, "chat")
	rendered := call[struct{ Request, Repairs json.RawMessage }](c, "captures", `{"format": "anthropic", "spec": `+spec+`}`)
	c.contains(string(rendered.Repairs), `"action":"Added"`)
	for command, answer := range map[string]string{
		"get alice -o json":                    c.ok("memories/alice/items", ""),
		"get alice drink -o json":              c.ok("memories/alice/items?key=drink", ""),
		"log chat --tail 2 -o json":            c.ok("transcripts/chat/messages?last=2", ""),
		"search memories/alice tea -o json":    c.ok("memories/alice/search", `{"query": "tea"}`),
		"search transcript/chat tea -o json":   c.ok("transcripts/chat/search", `{"query": "tea"}`),
		"search transcripts tea -l !a -o json": c.ok("searches", `{"kind": "Transcript", "query": "tea", "selector": "!a"}`),
		"view turn -o json":                    c.ok("views/turn/capture", ""),
		"view turn -o anthropic --request":     string(rendered.Request),
	} {
		for _, user := range []caller{direct, viaAPI} {
			var printed bytes.Buffer
			c.must(json.Compact(&printed, []byte(user.plugin(strings.Fields(command)...))))
			if printed.String() != strings.TrimSpace(answer) {
				t.Errorf("%s prints\n%s\nand the API answers\n%s", command, &printed, answer)
			}
		}
	}
	c.contains(viaAPI.plugin("search", "memories", "tea", "-l", "!a"), "NAME", "alice", "Likes tea.")
	c.contains(viaAPI.plugin("export", "memories/alice"), "Likes tea.")
	c.contains(viaAPI.plugin("update", "alice", "drink", "Likes green tea."), "updated")
}

// plugin runs kubectl mnemo as the caller, and returns its output.
func (c caller) plugin(args ...string) string {
	c.Helper()
	var out, said strings.Builder
	args = append(args, "--kubeconfig", c.env.KubectlFor(c, c.namespace, c.config).Kubeconfig)
	if plugin.Run(c.Context(), "test", args, genericiooptions.IOStreams{Out: &out, ErrOut: &said}) != 0 {
		c.Fatalf("%q: %s", args, &said)
	}
	return out.String()
}

func TestASearchAcrossEntitiesScoresAsOneCollectionWould(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	// Brass is rare among all items, and in every item of its own entity, where it would count for nothing.
	texts := map[string][]string{"shelf": {"brass", "brass hinge with a screw"}, "yard": numbered("steel valve", 30), "shed": {"valve", "rake"}}
	for name, own := range texts {
		c.ok("memories/"+name+"/changes?create=true&labels=user=zoe", creating(own...))
		c.ok("memories/all/changes?create=true", creating(own...))
	}
	c.ok("memories/empty/changes?create=true&labels=user=zoe", "{}")
	c.fold(v1alpha1.KindMemories, "yard")
	across := func(user caller, more string) (hits []string) {
		for _, hit := range call[shape.NamedHits](user, "searches", `{"kind": "Memories", "selector": "user=zoe", "query": "brass valve"`+more+`}`).Hits {
			hits = append(hits, fmt.Sprintf("%s: %s %v", hit.Name, hit.Content, hit.Score))
		}
		return hits
	}
	var want []string
	for i, hit := range call[shape.Hits](c, "memories/all/search", `{"query": "brass valve", "limit": 4}`).Hits {
		want = append(want, fmt.Sprintf("%s: %s %v", []string{"shelf", "shelf", "shed", "yard"}[i], hit.Content, hit.Score))
	}
	if diff := cmp.Diff(want, across(c, `, "limit": 4`)); diff != "" {
		t.Error(diff)
	}
	if hits := across(c, `, "where": "self.content.endsWith(' 29')"`); len(hits) != 1 {
		t.Errorf("a filter leaves %q", hits)
	}
	// Not even the scores may depend on what the caller may not search.
	alone := call[shape.Hits](c, "memories/shed/search", `{"query": "brass valve"}`).Hits[0]
	narrow := c.as("narrow", route("create", "searches"), route("create", "memories/search", "shed"))
	if diff := cmp.Diff([]string{fmt.Sprint("shed: valve ", alone.Score)}, across(narrow, "")); diff != "" {
		t.Error(diff)
	}
	for range 20 {
		id := call[shape.Applied](c, "memories/shed/changes", creating("marker")).Changes[0].ID
		c.contains(c.ok("searches", `{"kind": "Memories", "query": "marker"}`), id)
		c.ok("memories/shed/changes", `{"changes": [{"action": "delete", "memoryId": "`+id+`"}]}`)
		c.contains(c.ok("searches", `{"kind": "Memories", "query": "marker"}`), `{"hits":[]}`)
	}
}
