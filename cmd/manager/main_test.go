package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// TestMain lets the tests run this binary as the manager, which spares them a second link.
func TestMain(m *testing.M) {
	if os.Getenv("MNEMO_TEST_AS_MANAGER") != "" {
		main()
		return
	}
	// Resolved here because the managers run with a home, and so a cache, of their own.
	binaries, err := controlplane.Binaries(context.Background(), os.Stderr)
	if err == nil {
		err = os.Setenv("KUBEBUILDER_ASSETS", binaries)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// startManager runs the manager in a process group of its own, as a shell does,
// for a user who has only what is in home.
func startManager(t *testing.T, home string, args ...string) *testenv.Process {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir = home
	cmd.Env = []string{"MNEMO_TEST_AS_MANAGER=1", "HOME=" + home, "KUBEBUILDER_ASSETS=" + os.Getenv("KUBEBUILDER_ASSETS")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return testenv.Spawn(t, cmd)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBadArgumentsAreRefusedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"":                                  "found no cluster",
		"--local=":                          "--local needs a folder",
		"--local d --kubeconfig k":          "[kubeconfig local]",
		"--local d --max-entity-bytes lots": "whole number of bytes",
		"--local d --cache-bytes 0":         "--cache-bytes must be above zero",
		"--local d --page-grace -1s":        "--page-grace must not be negative",
		"--local d --namespaces a,B":        `"B" is not a namespace`,
		"--webhook-address 9443":            "is not a host:port",
		"--kubeconfig absent":               "absent: no such file",
	} {
		t.Run(args, func(t *testing.T) {
			home := t.TempDir()
			manager := startManager(t, home, strings.Fields(args)...)
			if err := manager.Exit(t); err == nil || !strings.Contains(manager.Output(), want) {
				t.Errorf("exit %v with %q, want a failure with %q", err, manager.Output(), want)
			}
			// The test binary links envtest, which makes a folder in the user's cache as it loads.
			isCache := func(path string) bool { return filepath.Base(path) == ".cache" || filepath.Base(path) == "Library" }
			left, _ := filepath.Glob(filepath.Join(home, "*"))
			if left = slices.DeleteFunc(left, isCache); len(left) > 0 {
				t.Errorf("it created %v", left)
			}
		})
	}
}
