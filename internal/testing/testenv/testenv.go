// Package testenv is a mnemotest.Env with what only Mnemo's own tests need: other options, a manager that can be
// stopped, kubectl, and users with roles. The tests of a package share one:
//
//	var env testenv.Env
//
//	func TestMain(m *testing.M) { env.Main(m) }
//
// It imports the manager, so the tests of a package that the manager imports must be in an external test package.
// Set MNEMO_TEST_LOG=1 to see the manager's log.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/testing/s3server"
	"github.com/mnemo-operator/mnemo/pkg/mnemotest"
)

// Options says what to start. By default that is a default manager on one etcd without fsync.
type Options struct {
	Manager      manager.Options
	ControlPlane controlplane.Options
	// Stopped installs Mnemo but leaves the manager for the test to start, here or in another process.
	Stopped bool
	// Bare installs nothing, and leaves Env.Manager nil.
	Bare bool
	// S3 starts an S3 server for the bucket, in place of a folder.
	S3 bool
}

// An Option changes the defaults.
type Option func(*Options)

// An Env is a control plane with Mnemo. Its Config is an administrator's.
type Env struct {
	*controlplane.ControlPlane

	// Manager has the manager's options and credentials.
	Manager *localcluster.Manager
	// Client is an administrator's, and reads from the API server.
	Client client.WithWatch
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// S3 is nil unless the Options asked for it.
	S3 *s3server.Server

	sandbox localcluster.Sandbox
	dir     string
	log     *os.File
}

// Main starts the Env, runs the package's tests and stops it. Call it from TestMain.
func (e *Env) Main(m *testing.M, options ...Option) {
	err := e.start(context.Background(), options)
	if err == nil {
		m.Run()
	}
	if err = errors.Join(err, e.stop()); err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		os.Exit(1)
	}
}

// Start gives one test an Env of its own, which costs seconds.
// It is for a test that needs other options or disturbs the cluster.
func Start(t testing.TB, options ...Option) *Env {
	t.Helper()
	e := new(Env)
	t.Cleanup(func() {
		if err := e.stop(); err != nil {
			t.Errorf("stopping the control plane: %v", err)
		}
	})
	if err := e.start(t.Context(), options); err != nil {
		t.Fatalf("starting the control plane: %v", err)
	}
	return e
}

func (e *Env) start(ctx context.Context, changes []Option) (err error) {
	if e.dir, err = e.sandbox.Dir(); err != nil {
		return err
	}
	options := Options{Manager: manager.DefaultOptions(), ControlPlane: controlplane.Options{NoFsync: true}}
	if options.Manager.Logger, err = e.openLog(); err != nil {
		return err
	}
	for _, change := range changes {
		change(&options)
	}
	if options.S3 {
		if e.S3, err = s3server.Start(ctx, e.dir); err != nil {
			return err
		}
		options.Manager.Bucket = e.S3.URL()
	}
	if e.ControlPlane, err = e.sandbox.Start(ctx, options.ControlPlane); err != nil {
		return err
	}
	e.Kubeconfig = filepath.Join(e.dir, "kubeconfig")
	if err := controlplane.WriteKubeconfig(e.Kubeconfig, e.Config(), ""); err != nil {
		return err
	}
	e.Client, err = client.NewWithWatch(e.Config(), client.Options{Scheme: manager.NewScheme()})
	if err != nil || options.Bare {
		return err
	}
	if e.Manager, err = e.sandbox.Install(ctx, options.Manager); err != nil || options.Stopped {
		return err
	}
	return e.Manager.Start(ctx)
}

// globalLog guards the loggers of the libraries, which the first Env of a process takes.
var globalLog sync.Once

func (e *Env) openLog() (_ logr.Logger, err error) {
	if e.log, err = os.Create(filepath.Join(e.dir, "manager.log")); err != nil {
		return logr.Logger{}, err
	}
	var sink io.Writer = e.log
	if os.Getenv("MNEMO_TEST_LOG") != "" {
		sink = io.MultiWriter(os.Stderr, e.log)
	}
	logger := logr.FromSlogHandler(slog.NewTextHandler(sink, nil))
	globalLog.Do(func() {
		ctrl.SetLogger(logger)
		klog.SetLogger(logger)
	})
	return logger, nil
}

// public is the same cluster as other people's tests see it.
func (e *Env) public() *mnemotest.Env { return (*mnemotest.Env)(&e.sandbox) }

func (e *Env) stop() error {
	e.S3.Kill()
	err := e.public().Stop()
	if e.log != nil {
		err = errors.Join(err, e.log.Close())
	}
	return err
}

// ManagerLog returns what the manager has logged so far.
func (e *Env) ManagerLog(t testing.TB) string {
	t.Helper()
	log, err := os.ReadFile(e.log.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(log)
}

// StopManager stops the webhook and the controllers until StartManager or the
// end of the test. A test that calls it on a shared Env must not be parallel.
func (e *Env) StopManager(t testing.TB) {
	t.Helper()
	if err := e.Manager.Stop(); err != nil {
		t.Fatalf("stopping the manager: %v", err)
	}
	t.Cleanup(func() { e.StartManager(t) })
}

// StartManager starts the manager, unless it is running, and waits until it admits writes.
func (e *Env) StartManager(t testing.TB) {
	t.Helper()
	// The test's context has ended by the time its cleanups run.
	if err := e.Manager.Start(context.WithoutCancel(t.Context())); err != nil {
		t.Fatalf("starting the manager: %v", err)
	}
}

// Reconfigure restarts the manager with changed options, and puts the old ones back
// at the end of the test. A test that calls it on a shared Env must not be parallel.
func (e *Env) Reconfigure(t testing.TB, change func(*manager.Options)) {
	t.Helper()
	e.StopManager(t)
	before := e.Manager.Options
	t.Cleanup(func() {
		if err := e.Manager.Stop(); err != nil {
			t.Errorf("stopping the manager: %v", err)
		}
		e.Manager.Options = before
	})
	change(&e.Manager.Options)
	e.StartManager(t)
}
