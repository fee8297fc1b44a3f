package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")

// scriptOf makes one script of a page: its yaml blocks are applied and its sh blocks run, in order.
func scriptOf(page string) string {
	var script strings.Builder
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		switch block[1] {
		case "yaml":
			script.WriteString("kubectl apply -f - <<'MANIFEST'\n" + block[2] + "MANIFEST\n")
		case "sh":
			script.WriteString(block[2])
		}
	}
	return script.String()
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("..", "..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestTheCommandsAndManifestsOfTheKindsPagesRun(t *testing.T) {
	t.Parallel()
	for page, want := range map[string]string{
		"memories.md":        "memories.mnemo.dev/notes condition met",
		"transcript.md":      "created\n35",
		"contentcontract.md": "memories.mnemo.dev/research condition met",
		"record.md":          `"run-7-model" deleted`,
		"commands.md":        `"startSequence":0`,
		"storage.md":         "transcript.mnemo.dev/screenshots condition met",
		"page.md":            "No resources found",
	} {
		t.Run(page, func(t *testing.T) {
			w := newWorld(t)
			cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", scriptOf(readPage(t, "docs/"+page)))
			cmd.Dir = t.TempDir()
			cmd.Env = append(os.Environ(), "KUBECONFIG="+w.Kubeconfig, "KUBECACHEDIR="+cmd.Dir, "KUBERC=off",
				"PATH="+filepath.Dir(env.Binary("kubectl"))+string(os.PathListSeparator)+os.Getenv("PATH"))
			if said, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(said), want) {
				t.Errorf("got %v, want output with %q:\n%s", err, want, said)
			}
		})
	}
}
