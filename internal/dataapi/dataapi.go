// Package dataapi serves the aggregated API data.mnemo.dev, the only way into the manager that can answer with content.
//
// Callers never reach it directly. kube-apiserver authenticates them and passes their requests on, with its front
// proxy's client certificate and the caller's name in headers. Every replica serves it, on the webhook's port.
package dataapi

import (
	"crypto/tls"
	"encoding/json"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	ctrl "sigs.k8s.io/controller-runtime"
)

// GroupVersion is the API that this package serves.
var GroupVersion = schema.GroupVersion{Group: "data.mnemo.dev", Version: "v1alpha1"}

// APIService is the name of the object that registers the API with kube-apiserver.
const APIService = "v1alpha1.data.mnemo.dev"

var root = "/apis/" + GroupVersion.String()

// descriptions are the documents, by path, that kube-apiserver fetches of every aggregated API.
var descriptions = map[string]any{
	// Only subresources are listed, so that kubectl shows no new kind.
	root: metav1.APIResourceList{
		TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
		GroupVersion: GroupVersion.String(),
		// It is not namespaced, so that no Role, however wide, allows a forged review.
		APIResources: []metav1.APIResource{{
			Name: "webhooks/review", Verbs: []string{"create"},
			Group: "admission.k8s.io", Version: "v1", Kind: "AdmissionReview",
		}},
	},
	// No path is meant for users, but kube-apiserver would log an error for a missing document again and again.
	"/openapi/v2": json.RawMessage(`{"swagger":"2.0","info":{"title":"Mnemo","version":"v1alpha1"},"paths":{}}`),
	"/openapi/v3": json.RawMessage(`{"paths":{}}`),
}

// Options is what the API depends on.
type Options struct {
	// AdmitView answers the AdmissionReview of a View, and believes the user that the review names.
	AdmitView http.Handler
}

// AskForCertificate makes a server take the front proxy's certificate. It is verified with each request,
// since the authority can change, and since admission calls come to the same port without one.
func AskForCertificate(config *tls.Config) { config.ClientAuth = tls.RequestClientCert }

// Setup serves the API on the manager's webhook server, which must be made with AskForCertificate.
func Setup(mgr ctrl.Manager, o Options) error {
	g, err := newGuard(mgr)
	if err != nil {
		return err
	}
	server := mgr.GetWebhookServer()
	// The descriptions are not authorized: they say nothing of any tenant, and the API server asks for some
	// under a name that has no rights.
	for path, description := range descriptions {
		serve := func(w http.ResponseWriter, _ *http.Request) {
			responsewriters.WriteRawJSON(http.StatusOK, description, w)
		}
		server.Register("GET "+path, g.authenticated(http.HandlerFunc(serve)))
	}
	server.Register("POST "+root+"/webhooks/views/review", g.authenticated(g.authorized(o.AdmitView)))
	return mgr.Add(g)
}
