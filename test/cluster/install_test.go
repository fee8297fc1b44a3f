package cluster

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/manager/manifests"
)

func TestInstall(t *testing.T) {
	if os.Getenv("MNEMO_TEST_INSTALL") == "" {
		t.Skip("this starts several more control planes and several managers; run it with `make test-install`")
	}
	t.Parallel()
	manager := buildManager(t)
	t.Run("default", func(t *testing.T) {
		t.Parallel()
		testDefaultInstall(t, deploy(t, manager, "default"))
	})
	t.Run("namespaced", func(t *testing.T) {
		t.Parallel()
		testNamespacedInstall(t, deploy(t, manager, "namespaced"))
	})
	t.Run("no-data-api", func(t *testing.T) {
		t.Parallel()
		testInstallWithoutTheDataAPI(t, deploy(t, manager, "no-data-api"))
	})
	t.Run("helm", func(t *testing.T) {
		t.Parallel()
		testChart(t, manager)
	})
	t.Run("from the first release", func(t *testing.T) {
		t.Parallel()
		testUpgradeFromRelease(t, manager)
	})
	t.Run("ollama", func(t *testing.T) {
		t.Parallel()
		// Applying fails on the warning for a Pod that is not restricted. No entity opts in, so no call is made.
		d := deploy(t, manager, "ollama")
		d.route(t, d.startReplica(t), "default")
		service := d.kubectl.Run("get", "service", "mnemo-embedder", "-o", "jsonpath={.metadata.name}.{.metadata.namespace}.svc:{.spec.ports[0].port}")
		if args := d.pod.Spec.Containers[0].Args; !slices.Contains(args, "--embedder-url=http://"+service+"/v1") {
			t.Errorf("the manager has %q, and the Service is %s", args, service)
		}
	})
}

func testDefaultInstall(t *testing.T, d *deployment) {
	ctx, container := t.Context(), d.pod.Spec.Containers[0]

	t.Run("its Pod is admitted under the restricted security standard", func(t *testing.T) {
		pod := &corev1.Pod{ObjectMeta: d.pod.ObjectMeta, Spec: *d.pod.Spec.DeepCopy()}
		pod.Namespace, pod.Name = systemNamespace, "manager"
		must(t, d.Client.Create(ctx, pod.DeepCopy(), client.DryRunAll))
		pod.Spec.SecurityContext = nil
		wantError(t, d.Client.Create(ctx, pod, client.DryRunAll), "restricted")
	})

	// Until the Secret may be read there is no certificate.
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: systemNamespace, Name: "mnemo-certificates"}}
	must(t, d.Client.Get(ctx, client.ObjectKeyFromObject(role), role))
	rules := role.Rules
	role.Rules = nil
	must(t, d.Client.Update(ctx, role))
	leader := d.startReplica(t)
	leader.Await(t, func() error { return leader.probe(t, container.LivenessProbe) })
	if leader.probe(t, container.ReadinessProbe) == nil {
		t.Error("a replica without a certificate is ready")
	}
	role.Rules = rules
	must(t, d.Client.Update(ctx, role))

	holder := func() string {
		var lease coordinationv1.Lease
		must(t, client.IgnoreNotFound(d.Client.Get(ctx, client.ObjectKey{Namespace: systemNamespace, Name: "mnemo-manager"}, &lease)))
		return ptr.Deref(lease.Spec.HolderIdentity, "")
	}
	leader.Await(t, func() error {
		if holder() == "" {
			return errors.New("no leader")
		}
		return nil
	})
	first, follower := holder(), d.startReplica(t)
	d.route(t, follower, "default")

	t.Run("the follower admits while the leader reconciles", func(t *testing.T) {
		runScenario(t, d.Kubectl(t, "default"))
		wantInlineViews(t, d, "default")
		for _, r := range []*replica{leader, follower} {
			for _, text := range []string{"marzipan", "hazelnuts", "bakery", "mnemo.dev is forbidden"} {
				if strings.Contains(r.Output(), text) {
					t.Errorf("a log holds %q:\n%s", text, r.Output())
				}
			}
		}
	})

	t.Run("metrics need the metrics role", func(t *testing.T) {
		d.kubectl.Run("create", "serviceaccount", "prometheus")
		d.kubectl.Run("create", "serviceaccount", "stranger")
		d.kubectl.Run("create", "clusterrolebinding", "prometheus", "--clusterrole=mnemo-metrics-reader", "--serviceaccount=mnemo-system:prometheus")
		scraper := d.trusting(t, "mnemo-metrics")
		for token, want := range map[string]int{"": http.StatusUnauthorized, d.token(t, "stranger"): http.StatusForbidden, d.token(t, "prometheus"): http.StatusOK} {
			status, body, err := get(t, scraper, "https://"+follower.address["metrics"]+"/metrics", token)
			must(t, err)
			if status != want || strings.Contains(body, "controller_runtime_webhook_requests_total") != (want == http.StatusOK) {
				t.Errorf("got %d, want %d: %.200s", status, want, body)
			}
		}
	})

	t.Run("applying it again keeps the certificate and the trust in it", func(t *testing.T) {
		trust := func() string {
			return d.kubectl.Run("get", "secret/mnemo-webhook-certificate", "mutatingwebhookconfiguration/mnemo", "apiservice/v1alpha1.data.mnemo.dev",
				"-o", "jsonpath={.items[*].data}{.items[*].spec.caBundle}{.items[*].webhooks[*].clientConfig.caBundle}")
		}
		before := trust()
		d.Kubectl(t, "").Run("apply", "-k", configDir+"default")
		if trust() != before {
			t.Error("the certificate or the caBundle changed")
		}
		d.route(t, follower, "default")
	})

	t.Run("a new authority and certificate take effect without a restart", func(t *testing.T) {
		old, url := d.trusting(t, "mnemo-webhook"), "https://"+follower.address["webhook"]
		must(t, d.Client.Patch(ctx, certificateSecret(), merging(`{"data":null}`)))
		follower.Await(t, func() error {
			if _, _, err := get(t, old, url, ""); err == nil {
				return errors.New("the old certificate is still served")
			}
			_, _, err := get(t, d.trusting(t, "mnemo-webhook"), url, "")
			return err
		})
		// The API server has no connection to the leader yet, so it must verify the new certificate.
		d.route(t, leader, "default")
	})

	t.Run("the follower takes over from a leader that stops", func(t *testing.T) {
		d.route(t, follower, "default")
		must(t, leader.Signal(syscall.SIGTERM))
		must(t, leader.Exit(t))
		must(t, localcluster.AwaitAdmission(ctx, d.Config(), "default"))
		applySamples(t, d.Kubectl(t, "default"))
		if holder() == first {
			t.Error("the Lease has not changed hands")
		}
	})

	t.Run("the documented uninstall finishes", func(t *testing.T) {
		kubectl := d.Kubectl(t, "")
		kubectl.Run("delete", "views,memoryapplies,transcriptappends,memories,transcripts,contentcontracts", "--all", "--all-namespaces", "--timeout=90s")
		kubectl.Run("delete", "apiservice", "v1alpha1.data.mnemo.dev")
		must(t, follower.Kill())
		// Nothing here would finish deleting the namespace.
		kubectl.Run("delete", "-k", configDir+"default", "--ignore-not-found", "--wait=false")
		kubectl.Run("delete", "crds", "--all", "--ignore-not-found", "--timeout=90s")
	})
}

// tryInline reads a new ConfigMap through an Inline View.
func tryInline(t *testing.T, d *deployment, namespace string) error {
	t.Helper()
	d.Kubectl(t, namespace).Run("create", "configmap", "greeting", "--from-literal=text=hello")
	view := inlineView(namespace, v1alpha1.ViewSource{ConfigMap: &v1alpha1.SourceReference{Name: "greeting"}})
	if err := d.Client.Create(t.Context(), view, client.DryRunAll); err != nil {
		return err
	}
	if entries := view.Capture.Entries; len(entries) != 1 || entries[0].Content != "hello" {
		t.Errorf("captured %+v", entries)
	}
	return nil
}

func wantInlineViews(t *testing.T, d *deployment, namespace string) {
	t.Helper()
	must(t, tryInline(t, d, namespace))
}

func testInstallWithoutTheDataAPI(t *testing.T, d *deployment) {
	d.route(t, d.startReplica(t), "default")
	if registered := d.kubectl.Run("get", "apiservices", "-o", "name"); strings.Contains(registered, "data.mnemo.dev") {
		t.Errorf("the API is registered:\n%s", registered)
	}
	applySamples(t, d.Kubectl(t, "default"))
	wantError(t, tryInline(t, d, "default"), "Inline needs Mnemo's aggregated API")
}

func TestTheCertManagerOverlayHandsTheCertificateOver(t *testing.T) {
	t.Parallel()
	objects, err := manifests.Decode([]byte(env.Kubectl(t, "").Run("kustomize", configDir+"cert-manager")))
	must(t, err)
	built := map[string]string{}
	for _, o := range objects {
		content, err := o.MarshalJSON()
		must(t, err)
		built[o.GetKind()+"/"+o.GetName()] = string(content)
	}
	const injection = `"cert-manager.io/inject-ca-from":"mnemo-system/mnemo-webhook"`
	for name, want := range map[string][]string{
		"MutatingWebhookConfiguration/mnemo":   {injection},
		"ValidatingWebhookConfiguration/mnemo": {injection},
		"APIService/v1alpha1.data.mnemo.dev":   {injection},
		"Certificate/mnemo-webhook":            {`"secretName":"mnemo-webhook-tls"`, "mnemo-webhook.mnemo-system.svc"},
		"Deployment/mnemo-manager":             {`"secretName":"mnemo-webhook-tls"`, `"--rotate-certificates=false"]`},
	} {
		for _, text := range want {
			if !strings.Contains(built[name], text) {
				t.Errorf("%s lacks %s: %s", name, text, built[name])
			}
		}
	}
	if role, found := built["ClusterRole/mnemo-certificates"]; found {
		t.Errorf("the manager can still edit its webhooks: %s", role)
	}
}
