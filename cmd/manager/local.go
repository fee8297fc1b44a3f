package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
)

// runLocal serves a control plane of its own until the context ends.
func runLocal(ctx context.Context, out io.Writer, f flags) error {
	if f.local == "" {
		return errors.New("--local needs a folder for the data")
	}
	dir, err := filepath.Abs(f.local)
	if err != nil {
		return err
	}
	f.manager.Bucket = localcluster.BucketIn(dir)
	if err := f.manager.Validate(); err != nil {
		return err
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{Dir: dir, Progress: out})
	if err == nil {
		err = errors.Join(serve(ctx, out, plane, dir, f), plane.Stop())
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // Interrupted while starting.
	}
	return err
}

func serve(ctx context.Context, out io.Writer, plane *controlplane.ControlPlane, dir string, f flags) error {
	log, err := os.Create(plane.LogFile("manager"))
	if err != nil {
		return err
	}
	defer log.Close()
	setLogger(log, f.verbosity)

	kubeconfig, kubectl := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "bin", "kubectl")
	if err := controlplane.WriteKubeconfig(kubeconfig, plane.Config(), ""); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(kubectl), 0o750); err != nil {
		return err
	}
	if err := renameio.Symlink(plane.Binary("kubectl"), kubectl); err != nil {
		return err
	}
	if err := localcluster.MakeBucket(dir); err != nil {
		return err
	}
	manager, err := localcluster.Install(ctx, plane, filepath.Join(dir, "pki", "webhook"), f.manager)
	if err != nil {
		return err
	}
	if err := manager.Start(ctx); err != nil {
		return err
	}
	fmt.Fprintf(out, "Mnemo is ready at %s. To use it:\n\n"+
		"  export KUBECONFIG=%s PATH=%s:\"$PATH\"\n  kubectl get mnemo\n\n"+
		"Logs are in %s. Ctrl-C stops it and keeps the data.\n",
		plane.Config().Host, shellQuote(kubeconfig), shellQuote(filepath.Dir(kubectl)), filepath.Dir(log.Name()))

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return plane.Wait(running) })
	group.Go(func() error { return manager.Wait(running) })
	return errors.Join(group.Wait(), manager.Stop())
}

func shellQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
