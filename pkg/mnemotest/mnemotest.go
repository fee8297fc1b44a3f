// Package mnemotest runs Mnemo for a test: a real etcd and kube-apiserver on
// loopback, with the real webhook and controllers in the test's own process.
// It has a bucket in a temporary folder, for entities whose spec.storage is Bucket.
//
// [Start] does that for one test and [New] for a TestMain; [Install] adds Mnemo
// to an [envtest.Environment] of your own. The programs come from
// KUBEBUILDER_ASSETS, or are built from Go modules the first time they are
// needed. The manager logs to controller-runtime's logger. Nothing here reads
// your kubeconfig. It runs on Linux and macOS.
package mnemotest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
)

// An Env is a running Mnemo. It is safe for parallel tests, each in its own [Env.Namespace].
type Env localcluster.Sandbox

func (e *Env) sandbox() *localcluster.Sandbox { return (*localcluster.Sandbox)(e) }

// Start starts a control plane with Mnemo, and stops it when the test ends.
func Start(t testing.TB) *Env {
	t.Helper()
	env, err := New(t.Context())
	if err != nil {
		t.Fatalf("starting Mnemo: %v", err)
	}
	t.Cleanup(func() {
		if err := env.Stop(); err != nil {
			t.Errorf("stopping Mnemo: %v", err)
		}
	})
	return env
}

// New starts a control plane with Mnemo that runs until [Env.Stop]. The context bounds only the start.
func New(ctx context.Context) (*Env, error) {
	env := new(Env)
	if _, err := env.sandbox().Start(ctx, controlplane.Options{NoFsync: true}); err != nil {
		return nil, errors.Join(err, env.Stop())
	}
	return env.runManager(ctx)
}

// Install adds Mnemo to an environment that has been started. Call [Env.Stop] before stopping that.
//
// Mnemo's aggregated API needs flags that envtest does not give kube-apiserver, so Install restarts it once, with
// the same address, credentials and data. Call it before you start watches, which make that take 20 seconds.
func Install(ctx context.Context, environment *envtest.Environment) (*Env, error) {
	if environment.Config == nil {
		return nil, errors.New("the envtest.Environment has not been started; call its Start first")
	}
	if environment.ControlPlane.Etcd == nil || environment.ControlPlane.Etcd.URL == nil {
		return nil, errors.New("the envtest.Environment uses an existing cluster, whose Mnemo this would replace; " +
			"turn UseExistingCluster off")
	}
	env := new(Env)
	dir, err := env.sandbox().Dir()
	if err != nil {
		return nil, err
	}
	if err := enableAggregation(ctx, environment.ControlPlane.GetAPIServer(), dir); err != nil {
		return nil, errors.Join(fmt.Errorf("restarting kube-apiserver: %w", err), env.Stop())
	}
	env.sandbox().Borrow(borrowed{environment})
	return env.runManager(ctx)
}

// Binaries returns a folder with etcd, kube-apiserver and kubectl, for the
// BinaryAssetsDirectory of an [envtest.Environment]. It builds them if need be.
func Binaries(ctx context.Context) (string, error) {
	return controlplane.Binaries(ctx, os.Stderr)
}

func (e *Env) runManager(ctx context.Context) (*Env, error) {
	installed, err := e.sandbox().Install(ctx, manager.DefaultOptions())
	if err == nil {
		err = installed.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, e.Stop())
	}
	return e, nil
}

// Stop ends everything that the Env started and deletes its files.
func (e *Env) Stop() error { return e.sandbox().Stop() }

// Config returns the configuration of an administrator, whom RBAC never refuses.
func (e *Env) Config() *rest.Config { return e.sandbox().Cluster().Config() }

// ConfigFor returns the configuration of any user, who has only what RBAC grants.
// Use it to run your controller with its real role.
func (e *Env) ConfigFor(user string, groups ...string) (*rest.Config, error) {
	return e.sandbox().Cluster().ConfigFor(user, groups...)
}

// Namespace creates a namespace for one test and returns its name.
func (e *Env) Namespace(t testing.TB) string {
	t.Helper()
	c, err := kubernetes.NewForConfig(e.Config())
	if err != nil {
		t.Fatal(err)
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	namespace, err = c.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	if err != nil {
		t.Fatalf("creating a namespace: %v", err)
	}
	return namespace.Name
}

// borrowed is the caller's envtest.Environment as a [localcluster.Cluster].
type borrowed struct{ environment *envtest.Environment }

func (b borrowed) Config() *rest.Config { return rest.CopyConfig(b.environment.Config) }

func (b borrowed) ConfigFor(user string, groups ...string) (*rest.Config, error) {
	addingUser.Lock()
	defer addingUser.Unlock()
	added, err := b.environment.AddUser(envtest.User{Name: user, Groups: groups}, &rest.Config{QPS: -1})
	if err != nil {
		return nil, err
	}
	return added.Config(), nil
}

// addingUser guards envtest's certificate authority, which is not safe for parallel tests.
var addingUser sync.Mutex
