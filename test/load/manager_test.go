package load

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// maxPeakMiB leaves a margin below the 1 GiB at which the manager's Pod is killed.
const maxPeakMiB = 700

// cluster is a control plane whose manager is a process with the default flags and the Deployment's GOMEMLIMIT.
type cluster struct {
	*testenv.Env
	manager *testenv.Process
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startCluster(t *testing.T) cluster {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the manager's peak memory is read from Linux's /proc")
	}
	program := buildManager(t)
	env := testenv.Start(t, func(o *testenv.Options) { o.Stopped = true })
	kubeconfig, options := filepath.Join(t.TempDir(), "kubeconfig"), env.Manager.Options
	must(t, controlplane.WriteKubeconfig(kubeconfig, env.Manager.Config, ""))
	cmd := exec.CommandContext(t.Context(), program,
		"--kubeconfig", kubeconfig, "--cert-dir", options.CertDir, "--webhook-address", options.WebhookAddress)
	cmd.Env = append(os.Environ(), "GOGC=100", "GOMEMLIMIT="+deployedMemoryLimit(t))
	manager := testenv.Spawn(t, cmd)
	if err := localcluster.AwaitAdmission(t.Context(), env.Config(), "default"); err != nil {
		t.Fatalf("%v; the manager wrote:\n%s", err, manager.Output())
	}
	return cluster{env, manager}
}

func buildManager(t *testing.T) string {
	t.Helper()
	if program := os.Getenv("MNEMO_TEST_MANAGER"); program != "" {
		return program
	}
	program := filepath.Join(t.TempDir(), "manager")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../cmd/manager")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the manager: %v\n%s", err, output)
	}
	return program
}

func deployedMemoryLimit(t *testing.T) string {
	t.Helper()
	return findIn(t, "../../config/manager/deployment.yaml", `name: GOMEMLIMIT\s+value: (\w+)`)
}

// findIn returns what the one group of a pattern matches in a file.
func findIn(t *testing.T, path, pattern string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if match == nil {
		t.Fatalf("%s has no %s", path, pattern)
	}
	return string(match[1])
}

// checkPeak fails the test if the manager has ended, or has ever had more than maxPeakMiB resident.
func (c cluster) checkPeak(t *testing.T) {
	t.Helper()
	kib, err := strconv.Atoi(findIn(t, fmt.Sprintf("/proc/%d/status", c.manager.Pid), `VmHWM:\s*(\d+) kB`))
	must(t, err)
	if t.Logf("the manager's peak resident size is %d MiB", kib>>10); kib>>10 >= maxPeakMiB {
		t.Errorf("want less than %d MiB", maxPeakMiB)
	}
}
