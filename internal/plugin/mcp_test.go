package plugin_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func (u *user) mcpCommand(flags ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), filepath.Join(u.bin, "kubectl-mnemo"), append([]string{"mcp", "--memories=m"}, flags...)...)
	cmd.Env = u.environ()
	return cmd
}

// agent is the SDK's client, on the standard streams of a server process.
type agent struct {
	t       testing.TB
	session *sdk.ClientSession
	tools   map[string]*sdk.Tool
}

func (u *user) agent(flags ...string) *agent {
	u.t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(u.t.Context(), &sdk.CommandTransport{Command: u.mcpCommand(flags...)}, nil)
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { _ = session.Close() })
	a := &agent{u.t, session, map[string]*sdk.Tool{}}
	for tool, err := range session.Tools(u.t.Context(), nil) {
		if err != nil {
			u.t.Fatal(err)
		}
		a.tools[tool.Name] = tool
	}
	return a
}

// call returns a result's text, and checks a successful one against the tool's output schema.
func (a *agent) call(tool, arguments string) (text string, refused bool) {
	result, err := a.session.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return "protocol error: " + err.Error(), true
	}
	if !result.IsError {
		schema, err := decode[*jsonschema.Schema](a.t, value.Marshal(a.tools[tool].OutputSchema)).Resolve(nil)
		if err == nil {
			err = schema.Validate(result.StructuredContent)
		}
		if err != nil {
			a.t.Errorf("%s: %v", tool, err)
		}
	}
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

// want calls a tool, and checks that its result holds some text. A refusal's text starts with "!".
func (a *agent) want(tool, arguments string, parts ...string) string {
	a.t.Helper()
	text, refused := a.call(tool, arguments)
	if refused {
		text = "!" + text
	}
	for _, part := range parts {
		if !strings.Contains(text, part) || refused != strings.HasPrefix(parts[0], "!") {
			a.t.Errorf("%s %s gave %s, want %s", tool, arguments, text, part)
		}
	}
	return text
}

func TestMCPKeepsConcurrentWritesFromTwoServers(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var calls sync.WaitGroup
	var want, got []string
	for server, a := range []*agent{u.agent(), u.agent()} {
		for i := range 20 {
			content := fmt.Sprint(server, "-", i)
			want = append(want, content)
			calls.Go(func() { a.want("remember", `{"content":"`+content+`"}`, `"changed":true`) })
		}
	}
	calls.Wait()
	for _, item := range u.items("m") {
		got = append(got, item.Content)
	}
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestMCPToolsCarryAMemoryFromRememberToForget(t *testing.T) {
	t.Parallel()
	a := newUser(t).agent("--transcript=t")
	basisOf := func(result string) string { return string(decode[struct{ Basis json.RawMessage }](t, result).Basis) }

	const remember = `{"content":"Likes tea.","key":"drink","metadata":{"qty":30},"operation":"once"}`
	first := a.want("remember", remember, `"sequence":1`)
	id := decode[item](t, first).ID
	a.want("remember", remember, id, `"sequence":1`, `"replayed":true`)
	a.want("recall", `{"query":"teas","where":"self.metadata.qty > 12"}`, id, "Likes tea.")

	stale := basisOf(a.want("read", `{"id":"`+id+`"}`, `"key":"drink"`))
	a.want("revise", `{"key":"drink","content":"Likes green tea.","reason":"said so","basis":`+stale+`}`, `"changed":true`)
	a.want("revise", `{"key":"drink","content":"Lost.","basis":`+stale+`}`, "!BasisConflict", "Call read")
	a.want("forget", `{"key":"drink","basis":`+stale+`}`, "!BasisConflict")
	a.want("read", `{"key":"drink"}`, `"content":"Likes green tea.","metadata":{"qty":30}`)
	a.want("history", `{"key":"drink","limit":1}`, `"reason":"said so","previous":{"content":"Likes tea."}`, `"omitted":1`)

	a.want("append", `{"role":"user","content":"Is the kettle on?"}`, `"range":{"start":0,"count":1}`)
	a.want("recall", `{"query":"kettle","source":"transcript"}`, `"role":"user"`)
	a.want("context", `{}`, `"text":"Likes green tea.\n\nuser: Is the kettle on?"`, `"dropped":0`)
	a.want("context", `{"tokens":12}`, `"dropped":1`)

	a.want("forget", `{"id":"`+id+`"}`, `"changed":true`)
	a.want("forget", `{"id":"`+id+`"}`, "!TargetNotFound", "Call recall or list")
	a.want("recall", `{"query":"tea"}`, `"hits":[]`)
	a.want("read", `{"key":"pmup"}`, `!TargetNotFound: no item with key "pmup" in Memories "m". Call recall or list to find the memory's id.`)

	a.want("revise", `{"key":"drink","content":"x"}`, "!Invalid: ifMatch: is required")
	a.want("remember", `{"content":"x","tags":[]}`, "!Invalid: tags: is not known; the arguments are content, metadata")
	a.want("remember", `{"content":7}`, "!Invalid: content")
	a.want("remember", `{"content":" "}`, "!Invalid", "must not be blank")
	a.want("append", `{"role":"robot","content":"x"}`, "!Invalid", "must be one of")
	a.want("list", `{"limit":-1}`, "!Invalid: limit")

	for name, tool := range a.tools {
		hints := tool.Annotations
		if *hints.DestructiveHint != (name == "revise" || name == "forget" || name == "put") || hints.ReadOnlyHint == slices.Contains([]string{"remember", "put", "revise", "forget", "append"}, name) {
			t.Errorf("%s has the hints %+v", name, hints)
		}
	}
}

func TestMCPRevisesByETagAndErasesMessagesOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.agent("--transcript=t").want("redact", `{"match":"x"}`, "!protocol error", "unknown tool")
	a := u.agent("--transcript=t", "--allow-redact")
	a.want("put", `{"key":"k","content":"one","ttlSeconds":3600,"at":"2020-01-01T00:00:00Z"}`, `"changed":true`)
	a.want("put", `{"content":"one"}`, "!Invalid: key: is required")
	a.want("put", `{"key":"k","content":"one","at":"noon"}`, "!Invalid: at", "2026-01-31T09:00:00Z")
	etag := decode[struct{ ETag string }](t, a.want("read", `{"key":"k"}`, `"at":"2020-01-01T00:00:00Z","expiresAt"`)).ETag
	a.want("remember", `{"content":"another"}`, `"changed":true`)
	a.want("revise", `{"key":"k","content":"two","ifMatch":"`+etag+`"}`, `"changed":true`)
	a.want("revise", `{"key":"k","content":"lost","ifMatch":"`+etag+`"}`, "!BasisConflict", "use the etag")
	a.want("recall", `{"query":"two"}`, `"expiresAt"`, `"etag"`)

	a.want("append", `{"role":"user","content":"card 4111","metadata":{"n":null}}`, `"start":0`)
	a.want("append", `{"role":"assistant","content":"A wrong answer."}`, `"start":1`)
	a.want("redact", `{"match":"4111"}`, `"indexes":[0]`)
	a.want("retract", `{}`, "!Invalid: from: is required")
	a.want("retract", `{"from":null}`, "!Invalid: from")
	a.want("retract", `{"from":1}`, `"changed":true`)
	a.want("recall", `{"query":"card wrong","source":"transcript"}`, `"content":"card [redacted]","metadata":{"n":null}`, `"redacted":true}]`)
}

func TestMCPTakesArgumentsAsModelsSendThem(t *testing.T) {
	t.Parallel()
	a := newUser(t).agent("--transcript=t")
	for _, empty := range []string{"list", "history", "context"} {
		a.want(empty, `{}`, "{")
	}
	a.want("remember", `{"content":"Moors at pontoon C","key":"k","metadata":"{\"topic\":\"boat\"}","at":null,"ttlSeconds":null}`, `"changed":true`)
	a.want("recall", `{"query":"moors","where":"self.metadata.topic == 'boat'","limit":null}`, "pontoon C")
	a.want("recall", `{"query":"moors","limit":"5"}`, "!Invalid: limit: must be an integer")
	a.want("revise", `{"key":"k","basis":{"sequence":"1"}}`, "!Invalid: basis.sequence: must be an integer")

	basis := decode[struct{ Basis json.RawMessage }](t, a.want("read", `{"key":"k"}`, "boat")).Basis
	a.want("remember", `{"content":"Is allergic to peanuts."}`, `"changed":true`)
	a.want("revise", `{"key":"k","content":"Moors at pontoon F","metadata":null,"basis":`+string(basis)+`}`, `"changed":true`)
	a.want("read", `{"key":"k"}`, `"content":"Moors at pontoon F","metadata":{"topic":"boat"}`)

	a.want("append", `{"role":"user","content":"What snacks?"}`, `"start":0`)
	a.want("context", `{"query":"pontoon","tokens":200}`, `"Moors at pontoon F\n\nIs allergic to peanuts.\n\nuser: What snacks?"`)
	a.want("append", `{"role":"user","content":"`+strings.Repeat("long ", 500)+`"}`, `"start":1`)
	a.want("context", `{"tokens":200}`, "peanuts", "[clipped]")
}

func TestMCPSchemasHaveOnlyWhatEveryProviderTakes(t *testing.T) {
	t.Parallel()
	var check func(path string, schema map[string]any)
	check = func(path string, schema map[string]any) {
		for keyword := range schema {
			if !slices.Contains(strings.Fields("type description properties required items minimum maximum"), keyword) {
				t.Errorf("%s has %s", path, keyword)
			}
		}
		items, hasItems := schema["items"].(map[string]any)
		if kind, single := schema["type"].(string); !single || kind == "null" || hasItems != (kind == "array") {
			t.Errorf("%s is %v", path, schema)
		}
		if hasItems {
			check(path+"[]", items)
		}
		properties, _ := schema["properties"].(map[string]any)
		for name, property := range properties {
			check(path+"."+name, property.(map[string]any))
		}
	}
	for name, tool := range newUser(t).agent("--transcript=t", "--allow-redact").tools {
		check(name, decode[map[string]any](t, value.Marshal(tool.InputSchema)))
	}
}

func TestMCPListReachesEveryItemWhileOthersAreDeleted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run(numbered(251, `{"content":"#","key":"k#"}`), "import", "memories/m", "-")
	a := u.agent()
	var got strings.Builder
	for cursor, pages := "", 0; cursor != "" || pages == 0; pages++ {
		page := decode[struct {
			Items      []item
			NextCursor string
		}](t, a.want("list", `{"cursor":"`+cursor+`"}`, `"items"`))
		for _, item := range page.Items {
			fmt.Fprintln(&got, item.Content)
		}
		if cursor = page.NextCursor; pages%2 == 0 {
			a.want("forget", `{"id":"`+page.Items[len(page.Items)-1].ID+`"}`, `"changed":true`)
		}
	}
	if diff := cmp.Diff(numbered(251, "#"), got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestMCPGivesNoMoreThanItsFlagsAndItsUserAllow(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if output, err := u.mcpCommand("--read-only").CombinedOutput(); err == nil || !strings.Contains(string(output), "not found") {
		t.Errorf("a read-only server without its collection gave %v: %s", err, output)
	}
	u.run("", "add", "m", "Public.", "--create")
	readOnly := u.agent("--read-only")
	readOnly.want("remember", `{"content":"x"}`, "!protocol error", "unknown tool")
	if len(readOnly.tools) != 5 {
		t.Errorf("there are %d tools", len(readOnly.tools))
	}

	reader := env.User(t, u.namespace, "reader", rbacv1.PolicyRule{APIGroups: []string{"mnemo.dev"}, Resources: []string{"memories", "pages"}, Verbs: []string{"get"}})
	u.kubeconfig = env.KubectlFor(t, u.namespace, reader).Kubeconfig
	a := u.agent()
	a.want("recall", `{"query":"public"}`, "Public.")
	a.want("remember", `{"content":"x"}`, "!", "forbidden", "tell the user")
}

// The SDK's client decodes results through float64, so this reads the wire itself.
func TestMCPKeepsValuesExactOnTheWire(t *testing.T) {
	t.Parallel()
	server := newUser(t).mcpCommand()
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	answers, id := bufio.NewReader(out), 0
	ask := func(method, params string) string {
		id++
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		answer, err := answers.ReadString('\n')
		if err != nil {
			t.Fatal(err)
		}
		return answer
	}
	ask("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)

	const stored = `"content":"marker \u001b\u009b\u202e","metadata":{"e":1e400,"gone":null,"p":1.10,"ref":12345678901234567890123,"z":-0}`
	ask("tools/call", `{"name":"remember","arguments":{"key":"k",`+stored+`}}`)
	for _, call := range []string{`"read","arguments":{"key":"k"}`, `"list"`, `"recall","arguments":{"query":"marker"}`} {
		if answer := ask("tools/call", `{"name":`+call+`}`); !strings.Contains(answer, stored) || harmful.MatchString(answer) {
			t.Errorf("%s gave %s", call, answer)
		}
	}
	_ = in.Close()
	if err := server.Wait(); err != nil {
		t.Errorf("at the end of its input the server gave %v", err)
	}
}
