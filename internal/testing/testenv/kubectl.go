package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
)

// Kubectl runs the real kubectl as one user in one namespace.
type Kubectl struct {
	// Kubeconfig is the path of a kubeconfig whose context has that user and namespace.
	Kubeconfig string
	// Environ is added to kubectl's environment, for variables such as KUBE_EDITOR.
	Environ []string

	t   testing.TB
	env *Env
}

// Kubectl returns an administrator's kubectl.
func (e *Env) Kubectl(t testing.TB, namespace string) *Kubectl {
	t.Helper()
	return e.KubectlFor(t, namespace, e.Config())
}

// KubectlFor returns a kubectl that acts with config.
func (e *Env) KubectlFor(t testing.TB, namespace string, config *rest.Config) *Kubectl {
	t.Helper()
	k := &Kubectl{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), t: t, env: e}
	if err := controlplane.WriteKubeconfig(k.Kubeconfig, config, namespace); err != nil {
		t.Fatal(err)
	}
	return k
}

// Try returns kubectl's output and its warnings. If kubectl fails, the error holds what it said.
func (k *Kubectl) Try(stdin string, args ...string) (stdout, stderr string, err error) {
	var out, said bytes.Buffer
	cmd := exec.CommandContext(k.t.Context(), k.env.Binary("kubectl"), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &said
	own := []string{"KUBECONFIG=" + k.Kubeconfig, "KUBECACHEDIR=" + filepath.Join(k.env.dir, "kubectl"), "KUBERC=off"}
	cmd.Env = slices.Concat(os.Environ(), own, k.Environ)
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &said)
	}
	return out.String(), said.String(), err
}

// Run returns kubectl's output, and fails the test if kubectl fails.
func (k *Kubectl) Run(args ...string) string {
	k.t.Helper()
	return k.Pipe("", args...)
}

// Pipe is Run with standard input.
func (k *Kubectl) Pipe(stdin string, args ...string) string {
	k.t.Helper()
	stdout, _, err := k.Try(stdin, args...)
	if err != nil {
		k.t.Fatal(err)
	}
	return stdout
}

// Apply runs `kubectl apply` on the manifest, with any further flags.
func (k *Kubectl) Apply(manifest string, flags ...string) string {
	k.t.Helper()
	return k.Pipe(manifest, append([]string{"apply", "-f", "-"}, flags...)...)
}
