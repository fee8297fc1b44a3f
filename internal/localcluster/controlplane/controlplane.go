// Package controlplane builds and runs a real etcd and kube-apiserver on
// loopback, for `manager --local` and for tests. Unlike envtest it keeps its
// data and credentials across starts, syncs etcd to disk, and leaves no process
// behind when its parent is killed. It runs on Linux and macOS.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"k8s.io/client-go/rest"
)

// Options configures a control plane. Only Dir is required.
type Options struct {
	// Dir holds the data, credentials and logs. A later start on it finds the data again.
	Dir string
	// NoFsync trades etcd's durability across a power cut for speed.
	NoFsync bool
	// EtcdMembers is the size of the etcd cluster, 1 by default.
	// The data of a larger cluster does not carry over to a later start.
	EtcdMembers int
	// EtcdArgs are further flags for etcd.
	EtcdArgs []string
	// APIServerArgs are further flags for kube-apiserver.
	APIServerArgs []string
	// Progress is told when the binaries have to be built, and when etcd is full. The default is standard error.
	Progress io.Writer
}

// A ControlPlane is a running etcd and kube-apiserver.
type ControlPlane struct {
	options       Options
	binaries      string
	lock          *flock.Flock
	authority     *Authority
	etcdAuthority *Authority
	address       string
	admin         *rest.Config

	mu                sync.Mutex // Guards the processes.
	etcd              []*member
	apiServer         *server
	controllerManager *server
}

// Start returns once the API server is ready. The context bounds only the
// start; the control plane runs until Stop or the end of this process.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	if options.Progress == nil {
		options.Progress = os.Stderr
	}
	c := &ControlPlane{options: options}
	if err := c.claimDir(); err != nil {
		return nil, err
	}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *ControlPlane) claimDir() (err error) {
	if c.options.Dir == "" {
		return errors.New("the control plane needs a folder for its data")
	}
	if c.options.Dir, err = filepath.Abs(c.options.Dir); err != nil {
		return err
	}
	for _, name := range []string{"data", "logs", "pki"} {
		if err := os.MkdirAll(c.path(name), 0o700); err != nil {
			return err
		}
	}
	c.lock = flock.New(c.path("lock"))
	locked, err := c.lock.TryLock()
	if err == nil && !locked {
		return fmt.Errorf("%s is in use: Mnemo is already running there; stop it first, or choose another folder",
			c.options.Dir)
	}
	return err
}

func (c *ControlPlane) start(ctx context.Context) (err error) {
	if c.binaries, err = Binaries(ctx, c.options.Progress); err != nil {
		return err
	}
	// Two authorities, so that a user's certificate does not open etcd.
	if c.authority, err = c.servingAuthority("cluster"); err != nil {
		return err
	}
	if c.etcdAuthority, err = c.servingAuthority("etcd"); err != nil {
		return err
	}
	for range 3 {
		if err = c.startEtcd(ctx); err == nil {
			err = c.startAPIServer(ctx)
		}
		if !errors.Is(err, errPortTaken) {
			break
		}
		c.stopServers()
	}
	return err
}

func (c *ControlPlane) servingAuthority(name string) (*Authority, error) {
	authority, err := OpenAuthority(c.path("pki", name))
	if err != nil {
		return nil, err
	}
	return authority, authority.WriteServingPair(c.path("pki", name))
}

// StartControllerManager runs the named controllers of kube-controller-manager,
// such as "namespace" and "garbagecollector", until Stop. That program is not
// among those that Binaries builds, so KUBEBUILDER_ASSETS must supply it.
func (c *ControlPlane) StartControllerManager(controllers ...string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	kubeconfig := c.path("pki", "controller-manager.kubeconfig")
	if err := WriteKubeconfig(kubeconfig, c.admin, ""); err != nil {
		return err
	}
	c.controllerManager.kill()
	c.controllerManager = c.server("kube-controller-manager",
		"--kubeconfig="+kubeconfig, "--controllers="+strings.Join(controllers, ","),
		"--leader-elect=false", "--secure-port=0")
	return c.controllerManager.start()
}

// Wait blocks until the context ends, or returns an error when kube-apiserver or
// the first member of etcd exits. It is not for callers that stop those on purpose.
func (c *ControlPlane) Wait(ctx context.Context) error {
	c.mu.Lock()
	apiServer, etcd := *c.apiServer, c.etcd[0].server
	c.mu.Unlock()
	var ended server
	select {
	case <-ctx.Done():
		return nil
	case <-apiServer.process.exited:
		ended = apiServer
	case <-etcd.process.exited:
		ended = etcd
	}
	return ended.failure("stopped", errors.New(ended.process.cmd.ProcessState.String()))
}

// Stop ends every process and releases the folder, whose data stays.
func (c *ControlPlane) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopServers()
	return c.lock.Close()
}

func (c *ControlPlane) stopServers() {
	// Neither has state to save, and a graceful API server waits a minute for open watches.
	c.controllerManager.kill()
	c.apiServer.kill()
	for _, m := range c.etcd {
		if len(c.etcd) > 1 {
			m.kill() // A graceful leader would spend seconds on handing over.
		}
		m.terminate()
	}
}

// Config returns the configuration of an administrator, whom RBAC never refuses.
func (c *ControlPlane) Config() *rest.Config { return rest.CopyConfig(c.admin) }

// ConfigFor returns the configuration of any user, who has only what RBAC grants.
func (c *ControlPlane) ConfigFor(user string, groups ...string) (*rest.Config, error) {
	return c.authority.clientConfig(c.address, user, groups...)
}

// Binary returns the path of one of the control plane's programs, such as kubectl.
func (c *ControlPlane) Binary(name string) string { return filepath.Join(c.binaries, name) }

// LogFile returns the path of a server's log.
func (c *ControlPlane) LogFile(name string) string { return c.path("logs", name+".log") }

func (c *ControlPlane) server(program string, args ...string) *server {
	return &server{path: c.Binary(program), log: c.LogFile(program), args: args}
}

func (c *ControlPlane) path(elements ...string) string {
	return filepath.Join(c.options.Dir, filepath.Join(elements...))
}
