package localcluster

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/manager"
)

// A Sandbox is a cluster whose files are in a temporary folder. Its zero value is ready for Start or Borrow.
//
// mnemotest.Env is defined as a Sandbox. So the fields are unexported, to keep them out of the public API, and
// Mnemo's own tests can convert one that they started with other options.
type Sandbox struct {
	dir     string
	cluster Cluster
	// plane is nil if the cluster is borrowed.
	plane   *controlplane.ControlPlane
	manager *Manager
}

// Start starts a control plane without Mnemo, by default in the temporary folder. Call Stop even if it fails.
func (s *Sandbox) Start(ctx context.Context, options controlplane.Options) (*controlplane.ControlPlane, error) {
	dir, err := s.Dir()
	if err != nil {
		return nil, err
	}
	options.Dir = cmp.Or(options.Dir, dir)
	s.plane, err = controlplane.Start(ctx, options)
	s.cluster = s.plane
	return s.plane, err
}

// Borrow uses a control plane that the caller runs and stops.
func (s *Sandbox) Borrow(cluster Cluster) { s.cluster = cluster }

// Install installs Mnemo with a bucket, and returns its manager, which has yet to be started.
func (s *Sandbox) Install(ctx context.Context, options manager.Options) (*Manager, error) {
	dir, err := s.Dir()
	if err == nil {
		options.Bucket, err = cmp.Or(options.Bucket, BucketIn(dir)), MakeBucket(dir)
	}
	if err == nil {
		s.manager, err = Install(ctx, s.cluster, filepath.Join(dir, "webhook"), options)
	}
	return s.manager, err
}

// Dir returns the temporary folder, which the first call makes.
func (s *Sandbox) Dir() (_ string, err error) {
	if s.dir == "" {
		s.dir, err = os.MkdirTemp("", "mnemotest-")
	}
	return s.dir, err
}

// Cluster returns the control plane, whether started or borrowed.
func (s *Sandbox) Cluster() Cluster { return s.cluster }

// Manager returns what Install returned.
func (s *Sandbox) Manager() *Manager { return s.manager }

// Stop ends everything that the Sandbox started, and deletes its folder.
func (s *Sandbox) Stop() error {
	var err error
	if s.manager != nil {
		err = s.manager.Stop()
	}
	if s.plane != nil {
		err = errors.Join(err, s.plane.Stop())
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
