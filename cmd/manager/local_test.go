package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// serversOf returns the process id of each program that was given a file in dir.
func serversOf(t *testing.T, dir string) map[string]int {
	t.Helper()
	table, err := exec.CommandContext(t.Context(), "ps", "-A", "-ww", "-o", "pid=", "-o", "args=").Output()
	must(t, err)
	servers := map[string]int{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); strings.Contains(line, "="+dir+"/") {
			servers[filepath.Base(fields[1])], err = strconv.Atoi(fields[0])
			must(t, err)
		}
	}
	return servers
}

func awaitNoServers(t *testing.T, dir string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if servers := serversOf(t, dir); len(servers) > 0 {
			return fmt.Errorf("left behind: %v", servers)
		}
		return nil
	})
}

func kubectl(t *testing.T, dir, stdin string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "bin", "kubectl"), args...)
	cmd.Env = []string{"KUBECONFIG=" + filepath.Join(dir, "kubeconfig"), "HOME=" + t.TempDir()}
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %s: %v: %s", args, err, output)
	}
	return string(output)
}

func TestALocalClusterKeepsItsDataAndLeavesNoProcessHoweverItEnds(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	dir := filepath.Join(home, "my data")
	// The manager could not start if it read this.
	const ownConfig = "not: [a kubeconfig"
	must(t, os.Mkdir(filepath.Join(home, ".kube"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, ".kube", "config"), []byte(ownConfig), 0o600))

	commits := 0
	start := func() *testenv.Process {
		t.Helper()
		manager := startManager(t, home, "--local", "my data")
		manager.AwaitLine(t, "Mnemo is ready")
		if servers := serversOf(t, dir); len(servers) != 2 {
			t.Fatalf("running: %v, want etcd and kube-apiserver", servers)
		}
		if commits == 0 {
			kubectl(t, dir, `{"apiVersion":"mnemo.dev/v1alpha1","kind":"Memories","metadata":{"name":"kept"}}`, "create", "-f", "-")
		}
		commits++
		count := kubectl(t, dir, "", "patch", "memories", "kept", "--type=json", "-o", "jsonpath={.state.count}", "-p",
			`[{"op":"add","path":"/requests","value":[{"changes":[{"action":"create","value":{"content":"One more."}}]}]}]`)
		if count != strconv.Itoa(commits) {
			t.Fatalf("start %d has %s items, want one from each start", commits, count)
		}
		return manager
	}

	t.Log("a second start is refused, and Ctrl-C reaches the whole process group")
	manager := start()
	second := startManager(t, home, "--local", dir)
	if err := second.Exit(t); err == nil || !strings.Contains(second.Output(), "already running") {
		t.Errorf("a second start: exit %v with %q", err, second.Output())
	}
	kubectl(t, dir, "", "get", "memories", "kept")
	must(t, syscall.Kill(-manager.Pid, syscall.SIGINT))
	must(t, manager.Exit(t))
	if strings.Contains(manager.Output(), "TLS handshake") {
		t.Errorf("log lines reached the terminal:\n%s", manager.Output())
	}
	awaitNoServers(t, dir)

	t.Log("kill -9")
	must(t, start().Kill())
	awaitNoServers(t, dir)

	t.Log("SIGTERM, after the manager's namespace was deleted")
	manager = start()
	kubectl(t, dir, "", "delete", "namespace", "mnemo-system", "--wait=false")
	must(t, manager.Signal(syscall.SIGTERM))
	must(t, manager.Exit(t))
	awaitNoServers(t, dir)

	t.Log("etcd dies under it")
	manager = start()
	must(t, syscall.Kill(serversOf(t, dir)["etcd"], syscall.SIGKILL))
	if err := manager.Exit(t); err == nil || !strings.Contains(manager.Output(), "etcd stopped") {
		t.Errorf("exit %v with %q, want a failure that names etcd", err, manager.Output())
	}
	awaitNoServers(t, dir)

	if after, _ := os.ReadFile(filepath.Join(home, ".kube", "config")); string(after) != ownConfig {
		t.Errorf("the user's kubeconfig is now %q", after)
	}
	if info, err := os.Stat(filepath.Join(dir, "kubeconfig")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the kubeconfig is not private: %v, %v", info, err)
	}
}

func TestCtrlCDuringTheStartLeavesNoProcess(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	manager := startManager(t, t.TempDir(), "--local", dir)
	manager.Await(t, func() error {
		if len(serversOf(t, dir)) == 0 {
			return errors.New("etcd has not started")
		}
		return nil
	})
	must(t, manager.Signal(syscall.SIGINT))
	must(t, manager.Exit(t))
	awaitNoServers(t, dir)
}
