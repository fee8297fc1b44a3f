package cluster

import (
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An image is the manager's OCI image, unpacked.
type image struct {
	root       string
	Entrypoint []string
	User       string
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", program, err, output)
	}
}

func buildImage(t *testing.T, manager string) *image {
	t.Helper()
	layout, built := t.TempDir(), &image{root: t.TempDir()}
	run(t, "go", "-C", "../../hack/tools", "run", "./image", "-name", "mnemo:test", "-output", layout, manager)
	type descriptor struct{ Digest string }
	blob := func(d descriptor) string {
		return filepath.Join(layout, "blobs", strings.Replace(d.Digest, ":", "/", 1))
	}
	read := func(path string, into any) {
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, json.Unmarshal(data, into))
	}
	var manifest struct {
		Manifests, Layers []descriptor
		Config            descriptor
	}
	for read(filepath.Join(layout, "index.json"), &manifest); manifest.Layers == nil; {
		read(blob(manifest.Manifests[0]), &manifest)
	}
	read(blob(manifest.Config), &struct{ Config *image }{built})
	for _, layer := range manifest.Layers {
		run(t, "tar", "-xf", blob(layer), "-C", built.root)
	}
	return built
}

// inContainer has bubblewrap give the image what a kubelet would, except for a network of its own.
func (d *deployment) inContainer(t *testing.T, token string) *exec.Cmd {
	t.Helper()
	account := t.TempDir()
	for name, content := range map[string]string{"token": token, "namespace": d.system, "ca.crt": string(d.Config().CAData)} {
		must(t, os.WriteFile(filepath.Join(account, name), []byte(content), 0o600))
	}
	user, group, _ := strings.Cut(d.image.User, ":")
	args := []string{
		"--unshare-all", "--share-net", "--die-with-parent", "--uid", user, "--gid", group, "--cap-drop", "ALL",
		"--bind", d.image.root, "/", "--dev", "/dev", "--ro-bind", account, "/var/run/secrets/kubernetes.io/serviceaccount",
	}
	for _, mount := range d.pod.Spec.Containers[0].VolumeMounts {
		args = append(args, "--tmpfs", mount.MountPath)
	}
	cmd := exec.CommandContext(t.Context(), "bwrap", slices.Concat(args, []string{"--remount-ro", "/"}, d.image.Entrypoint)...)
	server, err := url.Parse(d.Config().Host)
	must(t, err)
	cmd.Env = []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}
	return cmd
}
