// Package localcluster runs Mnemo on loopback, for `manager --local` and for tests. Its subpackage controlplane
// runs etcd and kube-apiserver. This package installs Mnemo on those, and runs the manager in this process with no
// more rights than it has in a real cluster.
package localcluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/internal/manager"
)

const readyTimeout = 2 * time.Minute

// A Cluster is a control plane that can vouch for any user.
type Cluster interface {
	Config() *rest.Config
	ConfigFor(user string, groups ...string) (*rest.Config, error)
}

// A Manager is Mnemo's manager as installed on a Cluster. It can be stopped and started again.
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
	var err error
	select {
	case <-synced:
		served := append(slices.Clone(options.Namespaces), metav1.NamespaceDefault)
		err = AwaitAdmission(starting, m.admin, served[0])
	case <-starting.Done():
		err = starting.Err()
	}
	if err != nil {
		// If the manager has failed, its own error says why nothing answered.
		if failure := errors.Join(ctx.Err(), r.stop()); failure != nil {
			return failure
		}
		return err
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
