// Package install tests that `go install` gives working programs outside the checkout, which the README's Go
// program works with.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const module = "github.com/mnemo-operator/mnemo"

func TestGoInstallGivesAWorkingManagerAndPlugin(t *testing.T) {
	if os.Getenv("MNEMO_TEST_INSTALL") == "" {
		t.Skip("this adds the last commit to Go's module cache; run it with `make test-install`")
	}
	root := t.TempDir()
	repository, bin, cluster := filepath.Join(root, "repository"), filepath.Join(root, "bin"), filepath.Join(root, "cluster")
	run := func(dir string, command ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
		return string(output)
	}

	// A new repository, because Go cannot fetch from a shallow checkout.
	run("../..", "git", "archive", "--prefix=repository/", "--output", repository+".tar", "HEAD")
	run(root, "tar", "-xf", repository+".tar")
	config := "[user]\nname = test\nemail = test@example.com\n[url \"file://" + repository + "\"]\ninsteadOf = https://" + module + "\n"
	if err := os.WriteFile(filepath.Join(root, "gitconfig"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(root, "gitconfig"))
	run(repository, "git", "init", "--initial-branch=main")
	run(repository, "git", "add", "--force", ".")
	run(repository, "git", "commit", "--message=Snapshot")

	t.Setenv("GOPRIVATE", filepath.Dir(module))
	t.Setenv("GOBIN", bin)
	run(root, "go", "install", module+"/cmd/manager@main", module+"/cmd/kubectl-mnemo@main")
	commit := run(repository, "git", "rev-parse", "HEAD")[:12]
	if version := run(root, filepath.Join(bin, "manager"), "--version"); !strings.Contains(version, commit) {
		t.Errorf("%q is not the version of commit %s", version, commit)
	}

	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "manager"), "--local", "cluster")
	cmd.Dir = root
	manager := testenv.Spawn(t, cmd)
	manager.AwaitLine(t, "Mnemo is ready")
	t.Setenv("KUBECONFIG", filepath.Join(cluster, "kubeconfig"))
	if printed := run("../..", "go", "run", readmeProgram(t)); printed != "Kim sails.\n" {
		t.Errorf("the README's program prints:\n%s", printed)
	}
	t.Setenv("HOME", root)
	t.Setenv("PATH", filepath.Join(cluster, "bin")+string(os.PathListSeparator)+bin)
	run(root, "kubectl", "mnemo", "add", "alice", "Likes tea.", "--create")
	if listed := run(root, "kubectl", "mnemo", "get", "alice"); !strings.Contains(listed, "Likes tea.") {
		t.Errorf("the plugin lists:\n%s", listed)
	}
	if err := manager.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := manager.Exit(t); err != nil {
		t.Errorf("%v:\n%s", err, manager.Output())
	}
}

// readmeProgram saves the README's Go program, and returns the file's path.
func readmeProgram(t *testing.T) string {
	t.Helper()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(path, regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(readme)[1], 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
