package mnemotest

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
)

// enableAggregation restarts an API server with a front proxy, unless it has one. The files of both go into dir.
// Afterwards the server's settings are as they were, so that its owner can start it again once dir is gone.
func enableAggregation(ctx context.Context, server *envtest.APIServer, dir string) error {
	args := server.Configure()
	if len(args.Get("proxy-client-cert-file").Get(nil)) > 0 {
		return nil
	}
	flags, err := controlplane.FrontProxyFlags(filepath.Join(dir, "front-proxy"))
	if err != nil {
		return err
	}
	for name, value := range flags {
		args.Set(name, value)
		defer args.Disable(name)
	}

	// Stop deletes the server's certificates, and the clients that exist would not trust new ones.
	certificates := filepath.Join(dir, "kube-apiserver")
	if err := os.CopyFS(certificates, os.DirFS(server.CertDir)); err != nil {
		return err
	}
	if err := stop(ctx, server); err != nil {
		return err
	}
	defer func(own string) { server.CertDir = own }(server.CertDir)
	server.CertDir = certificates
	return server.Start()
}

// stop returns once the server's port is free.
func stop(ctx context.Context, server *envtest.APIServer) error {
	if server.Stop() == nil {
		return nil
	}
	// Open watches kept it from stopping in time, and envtest has killed it without waiting for its end.
	isFree := func(ctx context.Context) (bool, error) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", server.HostPort())
		return err == nil && listener.Close() == nil, nil
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, isFree)
}
