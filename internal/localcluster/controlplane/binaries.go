package controlplane

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// KubernetesVersion is the release that binaries.mod pins.
const KubernetesVersion = "v1.37.2"

// compilerFlags are those of the Makefile. They save time, and any difference would compile shared packages twice.
const compilerFlags = "-gcflags=all=-dwarf=false -c=1"

// unoptimized are large packages that compile faster without optimisation, and that a request for a custom resource
// hardly runs through: fake clients, the code for built-in kinds, and kubectl.
var unoptimized = []string{"k8s.io/client-go/.../fake", "k8s.io/kubernetes/pkg/...", "k8s.io/kubectl/..."}

var (
	//go:embed binaries.mod
	moduleFile []byte
	//go:embed binaries.sum
	moduleSums []byte
)

// Binaries returns a folder that holds etcd, kube-apiserver and kubectl:
// KUBEBUILDER_ASSETS if that is set, and otherwise a folder in the user's cache,
// which the first call fills by compiling them. It reports that work to progress.
func Binaries(ctx context.Context, progress io.Writer) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if err := checkBinaries(dir); err != nil {
			return "", fmt.Errorf("KUBEBUILDER_ASSETS: %w; unset it to have the binaries built", err)
		}
		return filepath.Abs(dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a folder for the control-plane binaries: %w; "+
			"set KUBEBUILDER_ASSETS to use your own", err)
	}
	pin := sha256.Sum256(moduleFile)
	name := fmt.Sprintf("kubernetes-%s-%s-%s-%x", KubernetesVersion, runtime.GOOS, runtime.GOARCH, pin[:4])
	dir := filepath.Join(cache, "mnemo", name)
	if checkBinaries(dir) == nil {
		return dir, nil
	}
	if err := buildOnce(ctx, dir, progress); err != nil {
		return "", fmt.Errorf("building the control plane: %w", err)
	}
	return dir, nil
}

func checkBinaries(dir string) error {
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
			return fmt.Errorf("%s has no executable %s", dir, name)
		}
	}
	return nil
}

// buildOnce holds a lock because `go test ./...` asks from many processes at once.
func buildOnce(ctx context.Context, dir string, progress io.Writer) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	locked, err := lock.TryLock()
	if err == nil && !locked {
		fmt.Fprintln(progress, "Waiting for another process to finish building the control plane.")
		_, err = lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	if err != nil {
		return err
	}
	if checkBinaries(dir) == nil {
		return nil
	}

	fmt.Fprintf(progress, "Building etcd, kube-apiserver and kubectl %s from Go modules into %s.\n"+
		"This happens once and takes about 3 minutes on 2 cores. "+
		"Set KUBEBUILDER_ASSETS to use binaries you already have.\n", KubernetesVersion, dir)
	started := time.Now()
	work := dir + ".partial"
	defer os.RemoveAll(work)
	if err := compile(ctx, work, progress); err != nil {
		return err
	}
	// The folder appears whole or not at all, so an interrupted build is never mistaken for a finished one.
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(work, "bin"), dir); err != nil {
		return err
	}
	fmt.Fprintf(progress, "Built the control plane in %s.\n", time.Since(started).Round(time.Second))
	return nil
}

// compile leaves the three programs in work/bin.
func compile(ctx context.Context, work string, progress io.Writer) error {
	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("%w; install Go, or set KUBEBUILDER_ASSETS to a folder with etcd, "+
			"kube-apiserver and kubectl", err)
	}
	if err := os.RemoveAll(work); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(work, "bin"), 0o750); err != nil {
		return err
	}
	for name, content := range map[string][]byte{"go.mod": moduleFile, "go.sum": moduleSums} {
		if err := os.WriteFile(filepath.Join(work, name), content, 0o600); err != nil {
			return err
		}
	}

	var output bytes.Buffer
	args := []string{"build", "-ldflags", linkerFlags(), "-o", "bin/", compilerFlags}
	for _, pattern := range unoptimized {
		args = append(args, strings.Replace(compilerFlags, "all", pattern, 1)+" -N -l")
	}
	cmd := exec.Command("go", append(args, "tool")...) //nolint:noctx // It is killed below, with its children.
	cmd.Dir, cmd.Stdout, cmd.Stderr = work, &output, &output
	// The compiler collects garbage only near 1 GiB. That changes no output, so Go's cache is still shared.
	cmd.Env = append(os.Environ(), "GOGC=off", "GOMEMLIMIT=1GiB",
		"CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-buildvcs=false", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	build, err := spawn(cmd)
	if err != nil {
		return err
	}
	defer build.kill()

	started := time.Now()
	tick := time.NewTicker(30 * time.Second)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			fmt.Fprintf(progress, "  still building (%s)\n", time.Since(started).Round(time.Second))
		case <-ctx.Done():
			return ctx.Err()
		case <-build.exited:
			if build.err != nil {
				return fmt.Errorf("go build: %w\n%s", build.err, lastLines(output.String()))
			}
			// Go names etcd after its module, go.etcd.io/etcd/server/v3.
			return os.Rename(filepath.Join(work, "bin", "server"), filepath.Join(work, "bin", "etcd"))
		}
	}
}

// linkerFlags leaves out debug information, and sets the version, without which both programs report v0.0.0.
func linkerFlags() string {
	parts := strings.Split(strings.TrimPrefix(KubernetesVersion, "v"), ".")
	return fmt.Sprintf("-s -w -X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s "+
		"-X k8s.io/client-go/pkg/version.gitVersion=%[2]s",
		"k8s.io/component-base/version", KubernetesVersion, parts[0], parts[1])
}
