package dataapi

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/apiserver/plugin/pkg/authorizer/webhook"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

const (
	// frontProxyConfig is the ConfigMap in kube-system where kube-apiserver says how to recognise its front proxy.
	frontProxyConfig = "extension-apiserver-authentication"
	// These say how long an answer from RBAC is reused. The API server has checked a call's own route already.
	allowedFor, deniedFor = 10 * time.Second, time.Second
)

// guard decides who may call. It follows the authority, certificate names and headers of kube-apiserver's front proxy
// as they change. Until it has read them, and on a cluster that has none, it recognises nobody.
type guard struct {
	authority *dynamiccertificates.ConfigMapCAController
	headers   *headerrequest.RequestHeaderAuthRequestController
	rbac      authorizer.Authorizer
}

func newGuard(mgr ctrl.Manager) (*guard, error) {
	clientset, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	authority, err := dynamiccertificates.NewDynamicCAFromConfigMapController(
		"front-proxy", metav1.NamespaceSystem, frontProxyConfig, "requestheader-client-ca-file", clientset)
	if err != nil {
		return nil, err
	}
	headers := headerrequest.NewRequestHeaderAuthRequestController(frontProxyConfig, metav1.NamespaceSystem, clientset,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers",
		"requestheader-extra-headers-prefix", "requestheader-allowed-names")
	rbac, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: clientset.AuthorizationV1(),
		AllowCacheTTL:             allowedFor,
		DenyCacheTTL:              deniedFor,
		WebhookRetryBackoff:       webhook.DefaultRetryBackoff(),
	}.New()
	return &guard{authority: authority, headers: headers, rbac: rbac}, err
}

// authenticated lets a request reach next only if the front proxy sent it. No token or other certificate counts.
func (g *guard) authenticated(next http.Handler) http.Handler {
	type provider = headerrequest.StringSliceProviderFunc
	proxy := headerrequest.NewDynamicVerifyOptionsSecure(g.authority.VerifyOptions,
		provider(g.headers.AllowedClientNames), provider(g.headers.UsernameHeaders), provider(g.headers.UIDHeaders),
		provider(g.headers.GroupHeaders), provider(g.headers.ExtraHeaderPrefixes))
	next = filters.WithAuthentication(next, proxy, filters.Unauthorized(scheme.Codecs.WithoutConversion()), nil, nil)
	return filters.WithRequestInfo(next, &request.RequestInfoFactory{APIPrefixes: sets.NewString("apis")})
}

// authorized lets an authenticated request reach next only if RBAC allows it to the user whom the proxy names.
func (g *guard) authorized(next http.Handler) http.Handler {
	return filters.WithAuthorization(next, g.rbac, scheme.Codecs.WithoutConversion())
}

// A permission is a verb on an object. Its resource may have a subresource, as in memories/items.
type permission struct{ verb, group, resource, namespace, name string }

// allow refuses a user who lacks a permission.
func (g *guard) allow(ctx context.Context, caller user.Info, p permission) error {
	resource, subresource, _ := strings.Cut(p.resource, "/")
	decision, _, err := g.rbac.Authorize(ctx, authorizer.AttributesRecord{
		User: caller, ResourceRequest: true, Verb: p.verb, APIGroup: p.group,
		Resource: resource, Subresource: subresource, Namespace: p.namespace, Name: p.name,
	})
	switch {
	case decision == authorizer.DecisionAllow:
		return nil
	case err != nil:
		return fmt.Errorf("asking what the user may do: %w", err)
	}
	return refusal.New(v1alpha1.ReasonForbidden, "", "user %q needs the verb %q on %s %q in the API group %q",
		caller.GetName(), p.verb, p.resource, p.name, p.group)
}

// Start follows the front proxy's ConfigMap until the context ends.
func (g *guard) Start(ctx context.Context) error {
	go g.headers.Run(ctx, 1)
	g.authority.Run(ctx, 1)
	return nil
}

// NeedLeaderElection is false because every replica serves the API.
func (*guard) NeedLeaderElection() bool { return false }
