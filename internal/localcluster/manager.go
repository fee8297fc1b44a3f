// Package localcluster runs the manager in this process against a control plane on
// loopback, with no more rights than it has in a cluster.
package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/manager/install"
)

const readyTimeout = 2 * time.Minute

// A Cluster is a control plane that can vouch for any user.
type Cluster interface {
	Config() *rest.Config
	ConfigFor(user string, groups ...string) (*rest.Config, error)
}

// A Manager is the operator as installed on a Cluster. It can be stopped and started again.
type Manager struct {
	// Options are those of the next Start. The API server calls their WebhookAddress.
	Options manager.Options
	// Config holds the manager's own credentials.
	Config *rest.Config

	admin *rest.Config
	mu    sync.Mutex
	run   *run
}

// A run is one call of manager.Run.
type run struct {
	cancel context.CancelFunc
	ended  chan struct{}
	err    error // Set before ended is closed.
}

// Install prepares the cluster for a manager on a free loopback port, whose certificate it keeps in certDir.
func Install(ctx context.Context, cluster Cluster, certDir string, options manager.Options) (*Manager, error) {
	authority, err := controlplane.OpenAuthority(certDir)
	if err != nil {
		return nil, err
	}
	if err := authority.WriteServingPair(certDir, install.ServiceHost); err != nil {
		return nil, err
	}
	options.CertDir = certDir
	if options.WebhookAddress, err = controlplane.FreeAddress(ctx); err != nil {
		return nil, err
	}
	if err := finishDeleting(ctx, cluster.Config(), options.SystemNamespace); err != nil {
		return nil, fmt.Errorf("removing the deleted namespace %s: %w", options.SystemNamespace, err)
	}
	if err := install.Apply(ctx, cluster.Config(), install.Webhook{Address: options.WebhookAddress, CA: authority.PEM}); err != nil {
		return nil, fmt.Errorf("installing Mnemo: %w", err)
	}
	if err := createNamespaces(ctx, cluster.Config(), options.Namespaces); err != nil {
		return nil, err
	}
	config, err := cluster.ConfigFor(install.ManagerUser)
	if err != nil {
		return nil, err
	}
	return &Manager{Options: options, Config: config, admin: cluster.Config()}, nil
}

// finishDeleting removes a namespace that is being deleted, so that it can be created again.
// With no kube-controller-manager it would stay Terminating, and nothing could ever be installed in it.
func finishDeleting(ctx context.Context, admin *rest.Config, name string) error {
	c, err := client.New(admin, client.Options{})
	if err != nil {
		return err
	}
	var namespace corev1.Namespace
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil || namespace.DeletionTimestamp == nil {
		return client.IgnoreNotFound(err)
	}
	namespace.Spec.Finalizers = nil
	return c.SubResource("finalize").Update(ctx, &namespace)
}

func createNamespaces(ctx context.Context, admin *rest.Config, names []string) error {
	c, err := client.New(admin, client.Options{})
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating the namespace %s: %w", name, err)
		}
	}
	return nil
}

// Start returns once the API server admits writes through the manager, which then runs until Stop.
// It does nothing to a running manager.
func (m *Manager) Start(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run != nil {
		return nil
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	starting, abandon := context.WithTimeout(ctx, readyTimeout)
	defer abandon()
	r := &run{cancel: cancel, ended: make(chan struct{})}
	options, synced := m.Options, make(chan struct{})
	options.OnSynced = func() { close(synced) }
	go func() {
		r.err = manager.Run(running, m.Config, options)
		close(r.ended)
		abandon()
	}()
	select {
	case <-synced:
	case <-starting.Done():
		return cmp.Or(errors.Join(ctx.Err(), r.stop()), starting.Err())
	}

	namespace := metav1.NamespaceDefault
	if len(m.Options.Namespaces) > 0 {
		namespace = m.Options.Namespaces[0]
	}
	if err := AwaitAdmission(starting, m.admin, namespace); err != nil {
		return cmp.Or(r.stop(), err)
	}
	m.run = r
	return nil
}

// Wait blocks until the context ends, or returns the error that ended the manager first.
func (m *Manager) Wait(ctx context.Context) error {
	m.mu.Lock()
	r := m.run
	m.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil
	case <-r.ended:
		return r.err
	}
}

// Stop returns when the webhook and the controllers have ended. It does nothing to a stopped manager.
func (m *Manager) Stop() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.run
	if r == nil {
		return nil
	}
	m.run = nil
	return r.stop()
}

func (r *run) stop() error {
	r.cancel()
	<-r.ended
	return r.err
}
