package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/dataapi"
	"github.com/mnemo-operator/mnemo/internal/localcluster"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const systemNamespace = "mnemo-system"

// A deployment is a folder of config/ applied to a control plane of its own.
// There is no kubelet or network plugin, so the test runs the Pods' command and routes the Service.
type deployment struct {
	*testenv.Env

	kubectl *testenv.Kubectl
	pod     corev1.PodTemplateSpec
	// system is the namespace of the manager.
	system  string
	manager string
	// image, if set, is run in place of manager.
	image *image
}

func deploy(t *testing.T, manager, folder string) *deployment {
	t.Helper()
	d := bareCluster(t, manager, systemNamespace)
	d.Kubectl(t, "").Run("apply", "--warnings-as-errors", "-k", configDir+folder)
	d.adopt(t)
	return d
}

func bareCluster(t *testing.T, manager, system string) *deployment {
	t.Helper()
	d := &deployment{Env: testenv.Start(t, func(o *testenv.Options) { o.Bare = true }), manager: manager, system: system}
	d.kubectl = d.Kubectl(t, system)
	return d
}

// adopt takes up what has just been installed.
func (d *deployment) adopt(t *testing.T) {
	t.Helper()
	must(t, localcluster.AwaitCRDs(t.Context(), d.Config(), strings.Fields(d.kubectl.Run("get", "crds", "-o", "jsonpath={.items[*].metadata.name}"))))

	var applied appsv1.Deployment
	must(t, d.Client.Get(t.Context(), client.ObjectKey{Namespace: d.system, Name: "mnemo-manager"}, &applied))
	d.pod = applied.Spec.Template
	// The API server still asks for the Service's name in the certificate.
	d.kubectl.Run("patch", "service", "mnemo-webhook", "-p", `{"spec":{"type":"ExternalName","externalName":"localhost"}}`)
}

func buildManager(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "manager")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", path, "../../cmd/manager").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return path
}

// A replica is the Pod's command in a process, with a loopback address for each named port.
type replica struct {
	*testenv.Process

	address map[string]string
}

func (d *deployment) startReplica(t *testing.T) *replica {
	t.Helper()
	container := d.pod.Spec.Containers[0]
	r := &replica{address: map[string]string{}}
	var moves []string
	for _, port := range container.Ports {
		address, err := controlplane.FreeAddress(t.Context())
		must(t, err)
		r.address[port.Name] = address
		moves = append(moves, fmt.Sprintf("=:%d", port.ContainerPort), "="+address)
	}
	var cmd *exec.Cmd
	if token := d.token(t, d.pod.Spec.ServiceAccountName); d.image != nil {
		cmd = d.inContainer(t, token)
	} else {
		config := rest.AnonymousClientConfig(d.Config())
		config.BearerToken = token
		cmd = exec.CommandContext(t.Context(), d.manager, "--kubeconfig", d.KubectlFor(t, "", config).Kubeconfig)
		moves = append(moves, "="+container.VolumeMounts[0].MountPath, "="+t.TempDir())
	}
	for _, arg := range container.Args {
		cmd.Args = append(cmd.Args, strings.NewReplacer(moves...).Replace(arg))
	}
	for _, variable := range container.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	r.Process = testenv.Spawn(t, cmd)
	return r
}

func (d *deployment) token(t *testing.T, serviceAccount string) string {
	t.Helper()
	return strings.TrimSpace(d.kubectl.Run("create", "token", serviceAccount))
}

// probe does what the kubelet does for one of the container's probes.
func (r *replica) probe(t *testing.T, probe *corev1.Probe) error {
	t.Helper()
	status, body, err := get(t, http.DefaultClient, "http://"+r.address[probe.HTTPGet.Port.StrVal]+probe.HTTPGet.Path, "")
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("%s: %d %s", probe.HTTPGet.Path, status, body)
	}
	return err
}

// route waits until the replica is ready and sends the webhook's Service to it.
func (d *deployment) route(t *testing.T, r *replica, namespace string) {
	t.Helper()
	r.Await(t, func() error { return r.probe(t, d.pod.Spec.Containers[0].ReadinessProbe) })
	target := d.kubectl.Run("get", "service", "mnemo-webhook", "-o", "jsonpath={.spec.ports[0].targetPort}")
	_, port, err := net.SplitHostPort(r.address[target])
	must(t, err)
	for _, kind := range []string{"mutatingwebhookconfiguration", "validatingwebhookconfiguration"} {
		var hooks []string
		direct := `jsonpath={.webhooks[?(@.clientConfig.service.name=="mnemo-webhook")].name}`
		for name := range strings.FieldsSeq(d.kubectl.Run("get", kind, "mnemo", "-o", direct)) {
			hooks = append(hooks, fmt.Sprintf(`{"name":%q,"clientConfig":{"service":{"port":%s}}}`, name, port))
		}
		d.kubectl.Run("patch", kind, "mnemo", "-p", `{"webhooks":[`+strings.Join(hooks, ",")+`]}`)
	}
	if d.kubectl.Run("get", "apiservice", dataapi.APIService, "--ignore-not-found") != "" {
		d.kubectl.Run("patch", "apiservice", dataapi.APIService, "-p", `{"spec":{"service":{"port":`+port+`}}}`)
	}
	must(t, localcluster.AwaitAdmission(t.Context(), d.Config(), namespace))
}

// trusting returns a client that trusts only the manager's own authority, for the name of one of its Services.
func (d *deployment) trusting(t *testing.T, service string) *http.Client {
	t.Helper()
	secret := certificateSecret()
	must(t, d.Client.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secret.Data["ca.crt"])
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: roots, ServerName: service + "." + systemNamespace + ".svc"},
	}}
}

func certificateSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: systemNamespace, Name: "mnemo-webhook-certificate"}}
}

func get(t *testing.T, c *http.Client, url, token string) (status int, body string, err error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}
