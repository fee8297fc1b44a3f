package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mnemo-operator/mnemo/internal/manager/manifests"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const chart = configDir + "chart"

func tryHelm(t *testing.T, k *testenv.Kubectl, args ...string) (string, error) {
	t.Helper()
	var said bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "helm", args...)
	cmd.Env, cmd.Stderr = []string{"KUBECONFIG=" + k.Kubeconfig, "HOME=" + t.TempDir()}, &said
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("helm %s: %w: %s", strings.Join(args, " "), err, &said)
	}
	return string(output), err
}

func helm(t *testing.T, k *testenv.Kubectl, args ...string) string {
	t.Helper()
	output, err := tryHelm(t, k, args...)
	must(t, err)
	return output
}

// byName leaves out what only one of Helm and kustomize has: Namespaces, and the annotation that keeps an object.
func byName(t *testing.T, text string) map[string]any {
	t.Helper()
	objects, err := manifests.Decode([]byte(text))
	must(t, err)
	named := map[string]any{}
	for _, o := range objects {
		unstructured.RemoveNestedField(o.Object, "metadata", "annotations", "helm.sh/resource-policy")
		if len(o.GetAnnotations()) == 0 {
			o.SetAnnotations(nil)
		}
		if hooks, isWebhook := o.Object["webhooks"].([]any); isWebhook { // A patch of kustomize reorders them.
			name := func(hook any) string { return fmt.Sprint(hook.(map[string]any)["name"]) }
			slices.SortFunc(hooks, func(a, b any) int { return strings.Compare(name(a), name(b)) })
		}
		if o.GetKind() != "Namespace" {
			named[o.GetKind()+"/"+o.GetNamespace()+"/"+o.GetName()] = o.Object
		}
	}
	return named
}

func testChartMatchesKustomizations(t *testing.T) {
	k := env.Kubectl(t, systemNamespace)
	for value, folders := range map[string][]string{
		"dataAPI=true":                  {"default"},
		"dataAPI=false":                 {"no-data-api"},
		"certificates.certManager=true": {"cert-manager"},
		"namespaces={agents}":           {"namespaced"},
		"monitoring.enabled=true":       {"default", "prometheus"},
	} {
		var want []string
		for _, folder := range folders {
			want = append(want, k.Run("kustomize", configDir+folder))
		}
		got := helm(t, k, "template", "mnemo", chart, "--set", "image=mnemo:latest", "--set", value)
		if diff := cmp.Diff(byName(t, strings.Join(want, "---\n")), byName(t, got)); diff != "" {
			t.Errorf("with %s, the chart differs from %s:\n%s", value, folders, diff)
		}
	}
	_, err := tryHelm(t, k, "template", "mnemo", chart, "--set", "image=mnemo,buckett.url=s3://b")
	wantError(t, err, "buckett")
}

// testChartAddsToTheDeployment covers the values that no kustomization has, and that need a kubelet to take effect.
func testChartAddsToTheDeployment(t *testing.T) {
	k := env.Kubectl(t, systemNamespace)
	got := byName(t, helm(t, k, "template", "mnemo", chart, "--set", "image=mnemo,embedder.keySecret=key,extraArgs={-v=1}",
		"--set", "deployment.replicas=3,pod.nodeSelector.pool=system,container.resources.limits.memory=2Gi"))
	deployment, err := json.Marshal(got["Deployment/mnemo-system/mnemo-manager"])
	must(t, err)
	for _, want := range []string{
		`"--embedder-key-file=/embedder/key","-v=1"]`, `{"name":"embedder","secret":{"secretName":"key"}}`,
		`{"mountPath":"/embedder","name":"embedder","readOnly":true}`, `"replicas":3`, `"pool":"system"`,
		`"limits":{"memory":"2Gi"},"requests":{`,
	} {
		if !strings.Contains(string(deployment), want) {
			t.Errorf("the Deployment lacks %s:\n%s", want, deployment)
		}
	}
}

// testChart installs in a namespace other than the usual one, and runs the image.
func testChart(t *testing.T, manager string) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not installed")
	}
	testChartMatchesKustomizations(t)
	testChartAddsToTheDeployment(t)
	d := bareCluster(t, manager, "platform")
	if err := exec.CommandContext(t.Context(), "bwrap", "--unshare-all", "--ro-bind", "/", "/", "true").Run(); err == nil {
		d.image = buildImage(t, manager)
	} else {
		t.Logf("the image is not run, since bubblewrap does not work here: %v", err)
	}
	user := d.Kubectl(t, "default")
	roll := func(args ...string) *replica {
		helm(t, d.kubectl, append(args, "mnemo", chart, "--set", "image=mnemo:test")...)
		d.adopt(t)
		r := d.startReplica(t)
		d.route(t, r, "default")
		return r
	}
	first := roll("install", "--create-namespace")
	runScenario(t, user)
	wantInlineViews(t, d, "default")
	applySamples(t, user)

	second := roll("upgrade", "--set", "networkPolicy.enabled=true", "--set", "networkPolicy.scrapers[0].podSelector.matchLabels.app=prometheus",
		"--set", "bucket.url=file:///certificates,bucket.credentialsSecret=bucket",
		"--set", "embedder.url=http://127.0.0.1:1/v1,embedder.model=m,embedder.queryPrefix=query: ,embedder.minSimilarity=0")
	for _, arg := range []string{"--bucket=file:///certificates", "--embedder-query-prefix=query: ", "--embedder-min-similarity=0"} {
		if args := d.pod.Spec.Containers[0].Args; !slices.Contains(args, arg) {
			t.Errorf("%q lacks %q", args, arg)
		}
	}
	d.kubectl.Run("get", "networkpolicy", "mnemo-manager")
	wantSamples(t, user)

	helm(t, d.kubectl, "uninstall", "mnemo")
	must(t, errors.Join(first.Kill(), second.Kill()))
	if left := d.kubectl.Run("get", "apiservices,deployments", "-o", "name"); strings.Contains(left, "data.mnemo.dev") || strings.Contains(left, "manager") {
		t.Errorf("uninstalling left:\n%s", left)
	}
	_, _, err := user.Try("", "patch", "memories", "alice", "--type=merge", "-p", `{"state":{"sequence":0}}`)
	wantError(t, err, "webhook")
	roll("install")
	wantSamples(t, user)
}

// wantSamples reads what the samples stored, through the data API.
func wantSamples(t *testing.T, user *testenv.Kubectl) {
	t.Helper()
	for route, text := range map[string]string{"memories/alice/items": "Parcels for Alice", "transcripts/support/messages": "reaches the bakery"} {
		testenv.Eventually(t, func() error {
			got, _, err := user.Try("", "get", "--raw", "/apis/data.mnemo.dev/v1alpha1/namespaces/default/"+route)
			if err == nil && !strings.Contains(got, text) {
				t.Fatalf("%s lacks %q: %s", route, text, got)
			}
			return err
		})
	}
}

// testUpgradeFromRelease has Helm take over from the first release's install.yaml and manager.
func testUpgradeFromRelease(t *testing.T, manager string) {
	const release = "98555e6"
	if _, err := exec.LookPath("helm"); err != nil || exec.CommandContext(t.Context(), "git", "cat-file", "-e", release).Run() != nil {
		t.Skip("this needs helm, and a clone that has " + release)
	}
	source := t.TempDir()
	run(t, "sh", "-c", `git -C ../.. archive "$1" | tar -xf - -C "$2" && go -C "$2" build -ldflags='-s -w' ./cmd/manager`, "sh", release, source)
	d := bareCluster(t, filepath.Join(source, "manager"), systemNamespace)
	user, install := d.Kubectl(t, "default"), filepath.Join(source, "install.yaml")
	must(t, os.WriteFile(install, []byte(d.Kubectl(t, "").Run("kustomize", filepath.Join(source, "config/default"))), 0o600))
	d.Kubectl(t, "").Run("apply", "-f", install)
	d.adopt(t)
	old := d.startReplica(t)
	d.route(t, old, "default")
	user.Run("apply", "-k", filepath.Join(source, "config/samples"))
	awaitShown(t, user, "views", "Parcels for Alice", "reaches the bakery")

	helm(t, d.kubectl, "install", "mnemo", chart, "--set", "image=mnemo:test", "--take-ownership", "--force-conflicts")
	// That release called the Views' webhook directly, so route has changed its port.
	d.kubectl.Run("patch", "mutatingwebhookconfiguration", "mnemo", "-p", `{"webhooks":[{"name":"views.mnemo.dev","clientConfig":{"service":{"port":443}}}]}`)
	d.manager = manager
	d.adopt(t)
	d.route(t, d.startReplica(t), "default")
	must(t, old.Kill())
	wantSamples(t, user)
	wantInlineViews(t, d, "default")
}
