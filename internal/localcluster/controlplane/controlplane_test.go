package controlplane

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestAThreeMemberControlPlane(t *testing.T) {
	if testing.Short() {
		t.Skip("this starts a control plane of its own")
	}
	ctx := t.Context()
	plane, err := Start(ctx, Options{Dir: t.TempDir(), NoFsync: true, EtcdMembers: 3})
	must(t, err)
	t.Cleanup(func() { must(t, plane.Stop()) })
	configMaps := kubernetes.NewForConfigOrDie(plane.Config()).CoreV1().ConfigMaps("default")

	t.Run("refuses a user without a role", func(t *testing.T) {
		config, err := plane.ConfigFor("mallory")
		must(t, err)
		_, err = kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default").List(ctx, metav1.ListOptions{})
		wantError(t, err, "forbidden", `"mallory"`)
	})

	t.Run("opens etcd only to its own certificates", func(t *testing.T) {
		reaches := func(signer *Authority) bool {
			config, err := signer.clientConfig(plane.etcd[0].client, "admin")
			must(t, err)
			config.CAData = plane.etcdAuthority.PEM
			_, err = ask(ctx, config, http.MethodGet, "/version", nil)
			return err == nil
		}
		if own, users := reaches(plane.etcdAuthority), reaches(plane.authority); !own || users {
			t.Errorf("etcd's certificate gets in: %t; a user's: %t", own, users)
		}
	})

	t.Run("keeps a write across the loss of a member and of the API server", func(t *testing.T) {
		plane.KillEtcd(1)
		must(t, retry.OnError(retry.DefaultRetry, func(error) bool { return true }, func() error {
			_, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}, metav1.CreateOptions{})
			if apierrors.IsAlreadyExists(err) {
				return nil
			}
			return err
		}))
		must(t, plane.StartEtcd(ctx, 1))
		killed := plane.apiServer.process
		must(t, plane.RestartAPIServer(ctx))
		if killed.running() {
			t.Error("the old API server is still running")
		}
		_, err := configMaps.Get(ctx, "kept", metav1.GetOptions{})
		must(t, err)
	})
}

func TestAServerThatCannotStartIsReportedWithItsLog(t *testing.T) {
	_, err := Start(t.Context(), Options{Dir: t.TempDir(), NoFsync: true, APIServerArgs: []string{"--no-such-flag"}})
	wantError(t, err, "kube-apiserver did not start", "unknown flag: --no-such-flag")
}

func TestIncompleteAssetsAreRefusedByName(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "etcd"), nil, 0o700))
	t.Setenv("KUBEBUILDER_ASSETS", dir)
	_, err := Binaries(t.Context(), io.Discard)
	wantError(t, err, "KUBEBUILDER_ASSETS", "no executable kube-apiserver")
}

// useGo puts a script in place of the go command, since a real build takes minutes.
func useGo(t *testing.T, script string) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "go"), []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestAFailedBuildIsRepeatedAndAFinishedOneIsNot(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	t.Setenv("KUBEBUILDER_ASSETS", "")
	const produce = "for name in server kube-apiserver kubectl; do cp go.mod bin/$name; chmod +x bin/$name; done\n"

	useGo(t, produce+"echo disk full >&2; exit 1")
	_, err := Binaries(t.Context(), io.Discard)
	wantError(t, err, "disk full")

	useGo(t, produce+`echo build >> "$HOME/builds"`)
	results := make(chan error)
	for range 4 {
		go func() {
			_, err := Binaries(t.Context(), io.Discard)
			results <- err
		}()
	}
	for range 4 {
		must(t, <-results)
	}
	if builds, _ := os.ReadFile(filepath.Join(home, "builds")); string(builds) != "build\n" {
		t.Errorf("four callers at once made these builds: %q", builds)
	}
}

func TestTheStampedVersionIsThePinnedOne(t *testing.T) {
	if !strings.Contains(string(moduleFile), "k8s.io/kubernetes "+KubernetesVersion+" ") {
		t.Errorf("binaries.mod does not pin k8s.io/kubernetes %s", KubernetesVersion)
	}
}
