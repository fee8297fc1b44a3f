package plugin_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/mnemo-operator/mnemo/internal/plugin"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

var env testenv.Env

// TestMain is the plugin itself when the test binary is run through one of the links that newUser makes.
func TestMain(m *testing.M) {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl") {
		os.Exit(plugin.Main("test"))
	}
	env.Main(m)
}

// user is an administrator at a shell, in a namespace of their own.
type user struct {
	t                          testing.TB
	namespace, kubeconfig, bin string
}

func newUser(t testing.TB) *user {
	t.Helper()
	u := &user{t: t, namespace: env.Namespace(t), bin: t.TempDir()}
	u.kubeconfig = env.Kubectl(t, u.namespace).Kubeconfig
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"kubectl-mnemo": self, "kubectl_complete-mnemo": self, "kubectl": env.Binary("kubectl")} {
		if err := os.Symlink(target, filepath.Join(u.bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	return u
}

// environ makes kubectl and the plugin act as the user.
func (u *user) environ() []string {
	return []string{
		"PATH=" + u.bin + string(os.PathListSeparator) + os.Getenv("PATH"), "KUBECONFIG=" + u.kubeconfig,
		"KUBECACHEDIR=" + filepath.Join(filepath.Dir(env.Kubeconfig), "cache"), "KUBERC=off",
	}
}

// try runs the plugin in this process.
func (u *user) try(ctx context.Context, stdin string, args ...string) (stdout, stderr string, code int) {
	var out, errOut bytes.Buffer
	streams := genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: &errOut}
	code = plugin.Run(ctx, "test", append([]string{"--kubeconfig=" + u.kubeconfig}, args...), streams)
	return out.String(), errOut.String(), code
}

// run is try for a command that must succeed.
func (u *user) run(stdin string, args ...string) string {
	u.t.Helper()
	stdout, stderr, code := u.try(u.t.Context(), stdin, args...)
	if code != 0 {
		u.t.Fatalf("kubectl mnemo %s: %s", strings.Join(args, " "), stderr)
	}
	return stdout
}
