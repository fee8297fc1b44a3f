package dataapi_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/dataapi"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// An attempt is one use of a route, on the entities called NAME.
type attempt struct {
	// id is the route's in the OpenAPI document.
	id, path, body string
	// roles are the shipped ones that allow it.
	roles string
	// needs is the least that allows it, as "verb resource". Those with a subresource are for one entity.
	needs []string
}

// spareID is the id of an entity that is being restored, and spareData its Page.
const spareID, spareData = "0193a000-0000-7000-8000-000000000000", `{"format":1,"height":0}` + "\n"

const readers, writers = "reader editor restorer", "writer editor"

func tool(name, arguments string) string {
	return `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "` + name + `", "arguments": ` + arguments + `}}`
}

func attempts() []attempt {
	const (
		spec  = `{"spec": {"sources": [{"name": "m", "memories": {"name": "NAME"}, "select": {"all": true}}, {"name": "t", "transcript": {"name": "NAME"}, "select": {"all": true}}]}}`
		mcp   = "memories/NAME/mcp?transcript=NAME&allowRedact=true"
		tools = "create memories/mcp"
	)
	all := []attempt{
		{"applyChanges", "memories/NAME/changes", creating("new"), writers, has("create memories/changes")},
		{"getItems", "memories/NAME/items", "", readers, has("get memories/items")},
		{"appendMessages", "transcripts/NAME/messages", saying("new"), writers, has("create transcripts/messages")},
		{"redactMessages", "transcripts/NAME/redactions", `{"redact": []}`, "editor", has("create transcripts/redactions")},
		{"getMessages", "transcripts/NAME/messages", "", readers, has("get transcripts/messages")},
		{"searchAcross", "searches", `{"kind": "Memories", "selector": "name=NAME", "query": "secret"}`, readers, has("create searches", "create memories/search")},
		{"searchAcross", "searches", `{"kind": "Transcript", "selector": "name=NAME", "query": "secret"}`, readers, has("create searches", "create transcripts/search")},
		{"captureSpec", "captures", spec, readers, has("create captures", "get memories/items", "get transcripts/messages")},
		{"captureSpec", "captures", `{"spec": {"sources": [{"name": "c", "configMap": {"name": "NAME"}, "select": {"all": true}}]}}`, "", has("create captures", "get configmaps")},
		{"captureView", "views/NAME/capture", "", readers, has("get views/capture", "get memories/items")},
		{"callMCP", mcp, tool("recall", `{"query": "secret"}`), readers, has(tools, "create memories/search")},
		{"callMCP", mcp, tool("recall", `{"query": "secret", "source": "transcript"}`), readers, has(tools, "create memories/search", "create transcripts/search")},
		{"callMCP", mcp, tool("read", `{"key": "k"}`), readers, has(tools, "get memories/items")},
		{"callMCP", mcp, tool("list", `{}`), readers, has(tools, "get memories/items")},
		{"callMCP", mcp, tool("history", `{}`), readers, has(tools, "get memories/log")},
		{"callMCP", mcp, tool("context", `{}`), readers, has(tools, "get memories/items", "get transcripts/messages")},
		{"callMCP", mcp, tool("remember", `{"content": "new"}`), writers, has(tools, "create memories/changes")},
		{"callMCP", mcp, tool("put", `{"key": "other", "content": "new"}`), writers, has(tools, "create memories/changes")},
		{"callMCP", mcp, tool("revise", `{"key": "k", "content": "new", "ifMatch": "stale"}`), "editor", has(tools, "create memories/changes", "get memories/items")},
		{"callMCP", mcp, tool("forget", `{"key": "k", "ifMatch": "stale"}`), writers, has(tools, "create memories/changes")},
		{"callMCP", mcp, tool("append", `{"role": "user", "content": "new"}`), writers, has(tools, "create transcripts/messages")},
		{"callMCP", mcp, tool("redact", `{"match": "absent"}`), "editor", has(tools, "create transcripts/redactions", "get transcripts/messages")},
		{"callMCP", mcp, tool("retract", `{"from": 99}`), "editor", has(tools, "create transcripts/redactions")},
	}
	for _, kind := range []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript} {
		k, r := string(kind), kind.Resource()
		all = append(all, []attempt{
			{"get" + k + "Receipt", r + "/NAME/receipts?contextId=a&position=b", "", readers, has("get " + r + "/receipts")},
			{"search" + k, r + "/NAME/search", `{"query": "secret"}`, readers, has("create " + r + "/search")},
			{"follow" + k, r + "/NAME/log?after=0", "", readers, has("get " + r + "/log")},
			{"get" + k + "Head", r + "/NAME/head", "", readers, has("get " + r + "/head")},
			{"get" + k + "Page", r + "/NAME/pages/ROOT", "", readers, has("get " + r + "/pages")},
			{"put" + k + "Page", r + "/NAME/pages/SPARE", "SPARE", "restorer", has("create "+r+"/pages", "restore "+r)},
			{"delete" + k + "Page", r + "/NAME/pages/SPARE?id=" + spareID, "", "restorer", has("delete "+r+"/pages", "restore "+r)},
		}...)
	}
	return all
}

func TestEveryRouteIsTried(t *testing.T) {
	for _, route := range dataapi.Routes() {
		if !slices.ContainsFunc(attempts(), func(a attempt) bool { return a.id == route.ID }) {
			t.Errorf("no attempt tries %s", route.ID)
		}
	}
}

// A site is a namespace with a Memories, a Transcript, a View and a ConfigMap under each of some names.
type site struct {
	caller
	// roots has the root Page of each entity, by resource/name.
	roots map[string]string
}

func newSite(t *testing.T, names ...string) site {
	s := site{newAdmin(t), map[string]string{}}
	const fixed = `{"operation": {"contextId": "a", "position": "b"}, `
	for _, name := range names {
		s.ok("memories/"+name+"/changes?create=true&labels=name="+name, fixed+`"changes": [{"action": "create", "key": "k", "value": {"content": "secret"}}]}`)
		s.ok("transcripts/"+name+"/messages?create=true&labels=name="+name, fixed+`"messages": [{"role": "user", "content": "secret"}]}`)
		for _, kind := range []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript} {
			s.fold(kind, name)
			s.roots[kind.Resource()+"/"+name] = call[v1alpha1.Memories](s.caller, kind.Resource()+"/"+name+"/head", "").State.Root
		}
		env.Kubectl(t, s.namespace).Apply(strings.ReplaceAll(`{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {a: secret}},
			{apiVersion: mnemo.dev/v1alpha1, kind: View, metadata: {name: NAME}, spec: {sources: [{name: m, memories: {name: NAME}, select: {all: true}}]}}]}`, "NAME", name))
	}
	return s
}

// check makes an attempt on the site's entities of a name. If it is not allowed, it must get no content.
func (s site) check(user caller, who string, a attempt, name string, allowed bool) {
	s.Helper()
	resource, _, _ := strings.Cut(a.path, "/")
	spare := v1alpha1.Subject{Kind: v1alpha1.KindMemories, Name: name, ID: spareID}
	if resource == "transcripts" {
		spare.Kind = v1alpha1.KindTranscript
	}
	if a.body == "SPARE" {
		a.body = value.Marshal(v1alpha1.PageSpec{Subject: spare, Data: spareData})
	} else if strings.HasPrefix(a.id, "delete") {
		user.method = http.MethodDelete
	}
	spell := strings.NewReplacer("NAME", name, "ROOT", s.roots[resource+"/"+name], "SPARE", naming.PageName(spare, 1, spareData)).Replace
	user.namespace = s.namespace
	var got answer
	if strings.Contains(a.path, "/log") {
		response, err := user.open(spell(a.path), nil)
		s.must(err)
		got.code = response.StatusCode
		s.must(response.Body.Close())
	} else {
		got = user.try(spell(a.path), spell(a.body))
	}
	refused := got.code == http.StatusForbidden || got.code == http.StatusUnauthorized ||
		strings.Contains(got.text, `"text":"Forbidden: `) || got.text == "{\"hits\":[]}\n"
	if refused == allowed || allowed && got.code != http.StatusOK || !allowed && strings.Contains(got.text, "secret") {
		s.Errorf("%s, %s %.120s: allowed should be %t, but got %d %.300s", who, spell(a.path), spell(a.body), allowed, got.code, got.text)
	}
}

func TestEachShippedRoleHasItsRoutesInItsNamespaceAlone(t *testing.T) {
	t.Parallel()
	home, foreign := newSite(t, "mine"), newSite(t, "mine")
	for _, role := range []string{"reader", "agent", "writer", "editor", "restorer", "metrics-reader", "manager"} {
		user := home.as("shipped-" + role)
		if role == "metrics-reader" { // It has no rule that a namespace could wait for.
			env.Kubectl(t, home.namespace).Run("create", "rolebinding", role, "--clusterrole=mnemo-"+role, "--user=shipped-"+role)
		} else {
			env.Bind(t, home.namespace, "shipped-"+role, "mnemo-"+role)
		}
		for _, a := range attempts() {
			home.check(user, role, a, "mine", slices.Contains(strings.Fields(a.roles), role))
			foreign.check(user, role+" of another namespace", a, "mine", false)
		}
	}
}

func TestARoleForOneEntityGivesThatRouteOnThatEntityAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mine", "theirs")
	users := map[string]caller{}
	userWith := func(needs []string) caller {
		name := strings.Join(needs, ", ")
		if _, known := users[name]; !known {
			var rules []rbacv1.PolicyRule
			for _, need := range needs {
				verb, resource, _ := strings.Cut(need, " ")
				rule := route(verb, resource, "mine")
				switch {
				case resource == "configmaps":
					rule.APIGroups = []string{""}
				case verb == v1alpha1.VerbRestore:
					rule.APIGroups = []string{"mnemo.dev"}
				case !strings.Contains(resource, "/"):
					rule.ResourceNames = nil
				}
				rules = append(rules, rule)
			}
			users[name] = s.as("may "+name, rules...)
		}
		return users[name]
	}
	for _, a := range attempts() {
		user, who := userWith(a.needs), fmt.Sprint(a.needs)
		s.check(user, who, a, "theirs", false)
		for _, other := range attempts() {
			s.check(user, who, other, "mine", sets.New(a.needs...).HasAll(other.needs...))
		}
		for i := range a.needs {
			fewer := slices.Delete(slices.Clone(a.needs), i, i+1)
			s.check(userWith(fewer), fmt.Sprint(fewer), a, "mine", false)
		}
	}
	userWith(has("get memories/pages")).refused("memories/mine/pages/"+s.roots["memories/theirs"], "", "404 NotFound")
	userWith(has("get memories/pages")).refused("memories/mine/pages/"+s.roots["transcripts/mine"], "", "404 NotFound")
	// A tool's right is checked on the Transcript that the query names.
	got := userWith(has("create memories/mcp", "create transcripts/messages")).try("memories/mine/mcp?transcript=theirs", tool("append", `{"role": "user", "content": "new"}`))
	s.contains(got.text, "Forbidden: ")
	// The API server takes this for the route items of mine.
	userWith(has("get memories/items")).refused("memories/mine%2Fitems%2Ftheirs/head", "", "404 NotFound")
}

func TestForgedIdentityHeadersGetNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mine", "theirs")
	account, withToken := env.ServiceAccount(t, s.namespace, "editor")
	env.Bind(t, s.namespace, account, "mnemo-editor")
	forgers := map[string]caller{
		"no credentials":                 s.atPort(rest.TLSClientConfig{}, ""),
		"an administrator's certificate": s.atPort(env.Config().TLSClientConfig, ""),
		"an editor's token":              s.atPort(rest.TLSClientConfig{}, withToken.BearerToken),
		"through the API server":         s.as("nobody"),
	}
	for who, forger := range forgers {
		forger.header = http.Header{"X-Remote-User": {"admin"}, "X-Remote-Group": {"system:masters"}}
		for _, a := range attempts() {
			s.check(forger, who, a, "mine", false)
		}
	}
	// The same headers do count with the front proxy's certificate, and even then the manager asks RBAC itself.
	proxy := s.asFrontProxy()
	for _, a := range attempts() {
		forNobody := proxy
		forNobody.header = http.Header{"X-Remote-User": {"nobody"}}
		s.check(forNobody, "the proxy for nobody", a, "mine", false)
		s.check(proxy, "the proxy for an administrator", a, "mine", true)
	}
}
