package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
)

// release is the commit whose manager is the baseline for writes to many entities.
const release = "98555e6"

// hasRelease is false in a shallow clone, and outside a clone.
func hasRelease(ctx context.Context) bool {
	return exec.CommandContext(ctx, "git", "cat-file", "-e", release).Run() == nil
}

// startRelease builds that manager, and runs it on a control plane of its own, from the same programs as the bench's.
func (b *bench) startRelease(ctx context.Context) (config *rest.Config, stop func(), _ error) {
	log.Printf("building the manager of %s", release)
	dir := filepath.Join(b.dir, release)
	const script = `mkdir "$2" && git archive "$1" | tar -xf - -C "$2" && go -C "$2" build ./cmd/manager`
	if said, err := exec.CommandContext(ctx, "sh", "-c", script, "sh", release, dir).CombinedOutput(); err != nil {
		return nil, nil, fmt.Errorf("building %s: %w: %s", release, err, said)
	}
	local := exec.CommandContext(ctx, filepath.Join(dir, "manager"), "--local", filepath.Join(dir, "local"))
	local.Env = append(os.Environ(), "KUBEBUILDER_ASSETS="+filepath.Dir(b.plane.Binary("etcd")))
	local.Stderr, local.Cancel = os.Stderr, func() error { return local.Process.Signal(syscall.SIGINT) }
	if err := local.Start(); err != nil {
		return nil, nil, err
	}
	stop = func() {
		_ = local.Cancel() // Fails only if it has exited.
		_ = local.Wait()   // It has said why on standard error.
	}
	// Once it admits the contract, it is ready.
	err := retry(ctx, 200*time.Millisecond, func(ctx context.Context) (err error) {
		if config, err = clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "local", "kubeconfig")); err != nil {
			return err
		}
		objects, err := client.New(config, client.Options{Scheme: manager.NewScheme()})
		if err != nil {
			return err
		}
		probe := &v1alpha1.Memories{}
		probe.Namespace, probe.Name = namespace, "probe"
		if err := objects.Create(ctx, probe, client.DryRunAll); err != nil {
			return err
		}
		return objects.Create(ctx, contentContract())
	})
	if err != nil {
		stop()
	}
	return config, stop, err
}
