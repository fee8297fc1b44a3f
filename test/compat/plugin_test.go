package compat

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

var releases = flag.String("releases", "", "build the plugin of these `commits`, and run it")

// releasedPlugin runs a release's plugin in a site.
type releasedPlugin struct {
	site
	program string
}

func eachReleasedPlugin(t *testing.T, test func(*testing.T, releasedPlugin)) {
	if *releases == "" {
		t.Skip("this needs the repository's history; run it with `make test-released`")
	}
	for commit := range strings.FieldsSeq(*releases) {
		t.Run(commit, func(t *testing.T) {
			dir := t.TempDir()
			const script = `git -C ../.. archive "$1" | tar -xf - -C "$2" && go -C "$2" build ./cmd/kubectl-mnemo`
			if said, err := exec.CommandContext(t.Context(), "sh", "-c", script, "sh", commit, dir).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, said)
			}
			test(t, releasedPlugin{newSite(t, &env), filepath.Join(dir, "kubectl-mnemo")})
		})
	}
}

const (
	secret   = "hazelnuts"
	onceView = "{apiVersion: mnemo.dev/v1alpha1, kind: View, metadata: {name: once}, spec: {mode: Once, sources: [{name: s, transcript: {name: chat}, select: {all: true}}]}}"
)

// want runs each line. None may show the secret, and each must succeed or, if refusal is set, fail with that text.
func (p releasedPlugin) want(refusal string, lines ...string) (output string) {
	p.t.Helper()
	for _, line := range lines {
		said, err := exec.CommandContext(p.t.Context(), p.program, append(strings.Fields(line), "--kubeconfig", p.Kubeconfig)...).CombinedOutput()
		if (err != nil) != (refusal != "") || !strings.Contains(string(said), refusal) || strings.Contains(string(said), secret) {
			p.t.Errorf("%s gave %v: %s", line, err, said)
		}
		output += string(said)
	}
	return output
}

func TestAReleasedPluginRefusesOnlyTheEntitiesThatItWouldMisread(t *testing.T) {
	eachReleasedPlugin(t, func(t *testing.T, p releasedPlugin) {
		ctx := t.Context()
		p.want("", "add alice tea --key drink --create", "append chat hello --create")
		m, chat := p.open("alice", "chat")
		item, err := m.ReadKey(ctx, "drink")
		check(t, err)
		item.Content = "coffee"
		check(t, errorOf(m.Apply(ctx, []change{{Action: client.Put, Key: "drink", Value: item.Value, IfMatch: item.ETag}})))
		check(t, errorOf(chat.Retract(ctx, 1)))
		onMemories := []string{"get alice", "search memories/alice coffee", "export memories/alice", "verify memories/alice", "update alice drink milk"}
		onTranscript := []string{"log chat", "search transcript/chat hello", "export transcript/chat", "verify transcript/chat"}
		if output := p.want("", onMemories...) + p.want("", onTranscript...); !strings.Contains(output, "coffee") || !strings.Contains(output, "hello") {
			t.Errorf("the plugin shows %s", output)
		}

		check(t, errorOf(chat.Append(ctx, []client.Message{{Role: v1alpha1.RoleUser, Content: "hello " + secret}})))
		env.Fold(t, v1alpha1.KindTranscript, p.namespace, "chat")
		p.Apply(onceView)
		p.Run("wait", "--for=condition=Ready", "--timeout=90s", "view/once")
		check(t, errorOf(chat.Redact(ctx, []client.Redaction{{Index: 1}})))
		const refusal = "format: is 2"
		// The first round may come while the redaction is only in the journal, and the Page still has the text.
		p.want(refusal, onTranscript...)
		env.Fold(t, v1alpha1.KindTranscript, p.namespace, "chat")
		p.want(refusal, append(onTranscript, "watch transcript/chat", "view once")...)
		p.want("", onMemories...)

		// These read no content from the entity, so the release never looks at its format.
		p.Run("wait", "--for=condition=Stalled", "--timeout=90s", "view/once")
		p.want("deleted from their sources", "view once --published")
		check(t, errorOf(chat.Retract(ctx, 1)))
		env.Fold(t, v1alpha1.KindTranscript, p.namespace, "chat")
		if output := p.want("", "history transcript/chat", "append chat again"); strings.Count(output, "appended") != 3 {
			t.Errorf("the plugin shows %s", output)
		}

		check(t, errorOf(m.Apply(ctx, []change{{Action: client.Put, Key: "drink", Value: item.Value, TTL: new(time.Hour)}})))
		p.want(refusal, onMemories...)
	})
}

func TestWhatAReleasedPluginImportedIsUpgradedAndNotDoubled(t *testing.T) {
	eachReleasedPlugin(t, func(t *testing.T, released releasedPlugin) {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"graph.jsonl": `{"name":"Odile","observations":["Keeps bees","Sails","Rows"]}`,
			"log.jsonl":   `{"role":"human","content":"Open?","timestamp":"2025-03-01T09:00:00Z"}`,
		} {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		imports := []string{"import memories/alice " + dir + "/graph.jsonl", "import transcript/chat " + dir + "/log.jsonl"}
		released.want("", imports...)
		m, chat := released.open("alice", "chat")
		old, err := m.Snapshot(t.Context())
		check(t, err)
		old.Items[2].Content = "Rowed once"
		check(t, errorOf(m.Apply(t.Context(), []change{
			{Action: client.Delete, ID: old.Items[1].ID}, {Action: client.Update, ID: old.Items[2].ID, Value: old.Items[2].Value},
		})))

		current := releasedPlugin{released.site, filepath.Join(dir, "kubectl-mnemo")}
		if said, err := exec.CommandContext(t.Context(), "go", "build", "-o", current.program, "../../cmd/kubectl-mnemo").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
		current.want("", append(imports, imports...)...)
		now, err := m.Snapshot(t.Context())
		check(t, err)
		if len(now.Items) != 2 || now.Items[0].ID != old.Items[0].ID || now.Items[0].Content != "Odile: Keeps bees" || now.Items[1].Content != "Rowed once" {
			t.Errorf("the items are %+v", now.Items)
		}
		if size, err := chat.Size(t.Context()); err != nil || size.Count != 1 {
			t.Errorf("the transcript has %d messages: %v", size.Count, err)
		}
	})
}
