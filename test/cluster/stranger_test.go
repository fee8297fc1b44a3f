package cluster

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/localcluster/controlplane"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const reviewPath = "/apis/data.mnemo.dev/v1alpha1/webhooks/views/review"

func inlineView(namespace string, source v1alpha1.ViewSource) *v1alpha1.View {
	source.Name, source.Select = "source", &v1alpha1.Select{All: true}
	return &v1alpha1.View{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "View"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "read"},
		Spec:       v1alpha1.ViewSpec{Mode: v1alpha1.ViewInline, Sources: []v1alpha1.ViewSource{source}},
	}
}

// forgedReview claims that an administrator makes a dry-run create of the View.
func forgedReview(t *testing.T, view *v1alpha1.View) []byte {
	t.Helper()
	review, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "forged", Operation: admissionv1.Create, DryRun: new(true), Namespace: view.Namespace, Name: view.Name,
			Kind:     metav1.GroupVersionKind{Group: "mnemo.dev", Version: "v1alpha1", Kind: "View"},
			UserInfo: authenticationv1.UserInfo{Username: "admin", Groups: []string{"system:masters"}},
			Object:   runtime.RawExtension{Object: view},
		},
	})
	must(t, err)
	return review
}

// post sends a review with headers that name a user, and returns the answer with its patch decoded.
func post(t *testing.T, config *rest.Config, path string, review []byte, user, group string) (status int, answer string) {
	t.Helper()
	c, err := rest.HTTPClientFor(config)
	must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, config.Host+path, bytes.NewReader(review))
	must(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Remote-User": {user}, "X-Remote-Group": {group}}
	response, err := c.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	var decoded struct{ Response struct{ Patch string } }
	_ = json.Unmarshal(body, &decoded) // An answer that is no review has no patch.
	patch, err := base64.StdEncoding.DecodeString(decoded.Response.Patch)
	must(t, err)
	return response.StatusCode, string(body) + string(patch)
}

// atPort is a caller straight at a manager's port, with the certificate and key that it may have.
func atPort(e *testenv.Env, certificate, key []byte) *rest.Config {
	return &rest.Config{Host: "https://" + e.Manager.Options.WebhookAddress, TLSClientConfig: rest.TLSClientConfig{
		CAFile: filepath.Join(e.Manager.Options.CertDir, "ca.crt"), CertData: certificate, KeyData: key,
	}}
}

func TestNoAnswerToAStrangerHoldsContent(t *testing.T) {
	t.Parallel()
	const secret = "marzipan"
	namespace := env.Namespace(t)
	for _, o := range []client.Object{
		object(t, "Memories", namespace, "alice", "spec: {items: [{key: a, content: "+secret+"}]}"),
		object(t, "Transcript", namespace, "alice", "spec: {messages: [{role: user, content: "+secret+"}]}"),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "alice"}, Data: map[string]string{"a": secret}},
	} {
		must(t, env.Client.Create(t.Context(), o))
	}
	admin := env.Config()
	withToken := atPort(&env, nil, nil)
	env.Kubectl(t, namespace).Run("create", "serviceaccount", "bot")
	withToken.BearerToken = strings.TrimSpace(env.Kubectl(t, namespace).Run("create", "token", "bot"))
	owner := env.User(t, namespace, "namespace-owner", rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}})
	inNamespace := strings.Replace(reviewPath, "/webhooks", "/namespaces/"+namespace+"/webhooks", 1)

	alice := &v1alpha1.SourceReference{Name: "alice"}
	for _, source := range []v1alpha1.ViewSource{{Memories: alice}, {Transcript: alice}, {ConfigMap: alice}} {
		review := forgedReview(t, inlineView(namespace, source))
		for _, c := range []struct {
			caller string
			config *rest.Config
			path   string
			status int
			says   string
		}{
			{"nobody, at the plain webhook", atPort(&env, nil, nil), "/admit/views", http.StatusOK, "Inline needs Mnemo's aggregated API"},
			{"nobody, at the aggregated API", atPort(&env, nil, nil), reviewPath, http.StatusUnauthorized, "Unauthorized"},
			{"a token", withToken, reviewPath, http.StatusUnauthorized, "Unauthorized"},
			{"a certificate that is not the front proxy's", atPort(&env, admin.CertData, admin.KeyData), reviewPath, http.StatusUnauthorized, "Unauthorized"},
			{"the namespace's owner, through the API server", owner, reviewPath, http.StatusForbidden, "webhooks/review"},
			{"the same, under the namespace", owner, inNamespace, http.StatusNotFound, ""},
		} {
			status, answer := post(t, c.config, c.path, review, "admin", "system:masters")
			if status != c.status || !strings.Contains(answer, c.says) || strings.Contains(answer, secret) {
				t.Errorf("%s got %d, want %d with %q and no content: %s", c.caller, status, c.status, c.says, answer)
			}
		}
		if _, answer := post(t, admin, reviewPath, review, "", ""); !strings.Contains(answer, secret) {
			t.Errorf("a caller whom RBAC allows got no content, so the review proves nothing: %s", answer)
		}
		guess := inlineView(namespace, source)
		guess.Spec.Mode, guess.Spec.Members = v1alpha1.ViewLive, []v1alpha1.Member{{Source: "source", Key: "7"}}
		if _, answer := post(t, atPort(&env, nil, nil), "/admit/views", forgedReview(t, guess), "", ""); !strings.Contains(answer, `"allowed":true`) {
			t.Errorf("a stranger is told that a key does not exist: %s", answer)
		}
	}
}

func TestTheManagerFollowsTheFrontProxysAuthorityAndAsksRBACItself(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	e, dir := testenv.Start(t), t.TempDir()
	authority, err := controlplane.OpenAuthority(dir)
	must(t, err)
	must(t, authority.WriteServingPair(dir))
	certificate, err := os.ReadFile(filepath.Join(dir, "tls.crt"))
	must(t, err)
	key, err := os.ReadFile(filepath.Join(dir, "tls.key"))
	must(t, err)
	proxy, review := atPort(e, certificate, key), forgedReview(t, inlineView("default", v1alpha1.ViewSource{}))
	want := func(status int, group string) error {
		if got, answer := post(t, proxy, reviewPath, review, "someone", group); got != status {
			return fmt.Errorf("got %d for the group %s, want %d: %s", got, group, status, answer)
		}
		return nil
	}
	must(t, want(http.StatusUnauthorized, "system:masters"))

	// This is how a second API server with a new authority announces it.
	published := &corev1.ConfigMap{}
	must(t, e.Client.Get(t.Context(), client.ObjectKey{Namespace: "kube-system", Name: "extension-apiserver-authentication"}, published))
	published.Data["requestheader-client-ca-file"] += string(authority.PEM)
	must(t, e.Client.Update(t.Context(), published))
	testenv.Eventually(t, func() error { return want(http.StatusOK, "system:masters") })
	must(t, want(http.StatusForbidden, "system:authenticated"))
}
