package e2e_test

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

func mnemoRule(resource, name string, verbs ...string) rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{resource}, Verbs: verbs}
	if name != "" {
		rule.ResourceNames = []string{name}
	}
	return rule
}

func TestWritingViewsGivesNoAccessToASource(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(aliceWith("items: [{key: a, content: private-text}, {key: b, content: shared}]"), personaWith("system: private-text"),
		chatWith("messages: [{role: user, content: mine}]"),
		viewOf("shared", `sources: [{`+factsSource+`}], members: [{source: facts, key: b}]`),
		viewOf("closed", `mode: Once, sources: [{`+factsSource+`, select: {all: true}}]`))
	w.awaitContents("closed", "private-text", "shared")
	user := env.KubectlFor(t, w.namespace, env.User(t, w.namespace, "view-writer",
		mnemoRule("views", "", "create", "update", "patch", "delete"), mnemoRule("views", "shared", "get"),
		mnemoRule("views/status", "", "patch"), mnemoRule("transcripts", "chat", "get")))
	refused := func(stdin string, args ...string) {
		t.Helper()
		out, _, err := user.Try(stdin, args...)
		w.wantRefusal(err, "Forbidden", "views.mnemo.dev")
		if strings.Contains(out+err.Error(), "private-text") {
			t.Fatalf("the refusal shows the text: %s %v", out, err)
		}
	}
	path := "/apis/mnemo.dev/v1alpha1/namespaces/" + w.namespace + "/views/"

	for _, source := range []string{factsSource, promptSource} {
		for mode, dryRun := range map[string]string{"Live": "none", "Once": "none", "Inline": "server"} {
			refused(viewOf("new", `mode: `+mode+`, sources: [{`+source+`, select: {all: true}}]`), "create", "--dry-run="+dryRun, "-o=yaml", "-f", "-")
		}
	}
	refused("", "patch", "view", "shared", "--type=json", `-p=[{"op":"add","path":"/spec/members/-","value":{"source":"facts","key":"a"}}]`)
	// The answer to any of these would hold the entries of a View that the user may not get.
	closed := w.view("closed")
	refused(`{"apiVersion":"mnemo.dev/v1alpha1","kind":"View","metadata":{"name":"closed","resourceVersion":"`+closed.ResourceVersion+`"},
		"spec":{"sources":[{"name":"chat","transcript":{"name":"chat"}}]}}`, "replace", "--validate=false", "--raw", path+"closed", "-f", "-")
	refused("", "delete", "--raw", path+"closed?propagationPolicy=Orphan")
	// Not even an administrator writes a status.
	_, _, err := w.Try("", "patch", "view", "closed", "--subresource=status", "--type=merge", `-p={"status":{"basis":null}}`)
	w.wantRefusal(err, "only Mnemo's manager")

	user.Pipe(viewOf("own", `sources: [{`+chatSource+`, select: {all: true}}]`), "create", "-f", "-")
	w.awaitContents("own", "mine")
	user.Run("label", "view", "shared", "seen=yes")
	user.Run("delete", "--raw", path+"own")
}

func TestAViewSharesOneEntityWithSomeoneWhoReadsNoPage(t *testing.T) {
	w := newViewWorld(t)
	w.applyAll(aliceWith("items: [{key: a, content: A}]"), viewOf("v", `sources: [{`+factsSource+`}]`))
	env.Fold(t, v1alpha1.KindMemories, w.namespace, "alice")
	viewAs := func(user string, rules ...rbacv1.PolicyRule) *client.View {
		c, err := client.New(env.User(t, w.namespace, user, rules...))
		w.must(err)
		return w.openView(c, "v")
	}

	curator := viewAs("curator", mnemoRule("views", "v", "get", "patch"), mnemoRule("memories", "alice", "get"))
	w.must(curator.Include(t.Context(), client.Member{Source: "facts", Key: "a"}))
	w.awaitContents("v", "A")

	reader := viewAs("view-reader", mnemoRule("views", "v", "get"))
	published, err := reader.Published(t.Context())
	w.must(err)
	w.wantStrings([]string{published.Text()}, "A")
	_, err = reader.Capture(t.Context())
	w.wantError(err, client.ErrForbidden)
}
