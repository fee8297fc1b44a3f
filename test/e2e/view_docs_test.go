package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheViewAndHTTPPagesPrintWhatTheySay(t *testing.T) {
	t.Parallel()
	for page, tools := range map[string][]string{"view.md": nil, "http.md": {"curl", "jq"}} {
		t.Run(page, func(t *testing.T) {
			for _, tool := range tools {
				if _, err := exec.LookPath(tool); err != nil {
					t.Skipf("the page's commands need %s", tool)
				}
			}
			w, text := newWorld(t), readPage(t, "docs/"+page)
			cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", scriptOf(text))
			cmd.Dir = t.TempDir()
			cmd.Env = append(os.Environ(), "KUBECONFIG="+w.Kubeconfig, "KUBECACHEDIR="+cmd.Dir, "KUBERC=off",
				"PATH="+filepath.Dir(env.Binary("kubectl"))+string(os.PathListSeparator)+os.Getenv("PATH"))
			said, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v:\n%s", err, said)
			}
			for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
				if block[1] == "text" && !strings.Contains(string(said), block[2]) {
					t.Errorf("the page shows\n%sbut its commands printed\n%s", block[2], said)
				}
			}
		})
	}
}
