// Package dataapi serves the aggregated API data.mnemo.dev, the only way into the manager that can answer with content.
//
// Callers never reach it directly. kube-apiserver authenticates them and passes their requests on, with its front
// proxy's client certificate and the caller's name in headers. Every replica serves it, on the webhook's port.
//
// routes.go lists what is served, and call.go what every call goes through. A handler works with the manager's rights,
// so before it reads or writes anything that its own path does not name, it must check the caller's with allow.
package dataapi

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/dataapi/feed"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// GroupVersion is the API that this package serves.
var GroupVersion = schema.GroupVersion{Group: "data.mnemo.dev", Version: "v1alpha1"}

// APIService is the name of the object that registers the API with kube-apiserver.
const APIService = "v1alpha1.data.mnemo.dev"

// Options is what the API depends on.
type Options struct {
	API      rest.Interface
	Store    *storage.Store
	Capturer *query.Capturer
	Writes   *writes.Queue
	Places   journal.Places
	// Serves reports whether the manager is meant to serve a namespace.
	Serves func(namespace string) bool
	// AdmitView answers the AdmissionReview of a View, and believes the user that the review names.
	AdmitView http.Handler
}

type server struct {
	Options
	guard *guard
	hub   *feed.Hub
	// informers may be behind, and live reads from the API server.
	informers, live client.Reader
	log             logr.Logger
	// Each call or feed has a place in calls or in feeds, which also count the memory that it holds.
	// While it gathers an answer it has a turn in reads too. One namespace gets half of each at most.
	calls, feeds, reads *queue.Queue
	// A large body is held in uploads while it arrives and waits. Work on any large value needs a turn in large.
	uploads, large *queue.Queue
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
	s := &server{
		Options: o, guard: g, hub: feed.NewHub(mgr.GetCache()),
		informers: mgr.GetCache(), live: mgr.GetAPIReader(), log: mgr.GetLogger().WithName("data-api"),
		calls:   queue.New("calls", queue.Limits{Running: 1024, Bytes: 192 << 20}),
		feeds:   queue.New("feeds", queue.Limits{Running: 2048, Bytes: 128 << 20}),
		uploads: queue.New("large bodies", queue.Limits{Running: 256, Bytes: 288 << 20}),
		large:   queue.NewForLarge(largePatience),
		reads: queue.New("reads", queue.Limits{
			Running: 16, Waiting: 2048, Patience: 10 * time.Second, Processors: max(runtime.GOMAXPROCS(0)-1, 1),
		}),
	}
	register := func(pattern string, handler http.Handler) {
		mgr.GetWebhookServer().Register(pattern, g.authenticated(handler))
	}
	// The descriptions are not authorized: they say nothing of any tenant, and the API server asks for some
	// under a name that has no rights.
	for path, description := range descriptions() {
		register("GET "+path, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			responsewriters.WriteRawJSON(http.StatusOK, description, w)
		}))
	}
	register("POST "+storage.DataAPI+"/webhooks/views/review", g.authorized(o.AdmitView))
	byPath := map[string][]Route{}
	for _, route := range Routes() {
		byPath[route.Path] = append(byPath[route.Path], route)
	}
	for path, routes := range byPath {
		register(path, s.handler(routes))
	}
	register(storage.DataAPI+"/namespaces/", s.handler(nil))
	return errors.Join(mgr.Add(g), mgr.Add(s.hub))
}

// descriptions are the documents, by path, that kube-apiserver fetches of every aggregated API.
func descriptions() map[string]any {
	// It is not namespaced, so that no Role, however wide, allows a forged review.
	resources := []metav1.APIResource{{
		Name: "webhooks/review", Verbs: []string{"create"},
		Group: "admission.k8s.io", Version: "v1", Kind: "AdmissionReview",
	}}
	// Only subresources are listed, so that kubectl shows no new kind.
	for _, route := range Routes() {
		name, verbs := route.RBACResource(), []string{route.Verb()}
		switch at := slices.IndexFunc(resources, func(r metav1.APIResource) bool { return r.Name == name }); {
		case at >= 0:
			resources[at].Verbs = append(resources[at].Verbs, verbs...)
		case route.subresource != "":
			resources = append(resources, metav1.APIResource{Name: name, Namespaced: true, Verbs: verbs})
		}
	}
	return map[string]any{
		storage.DataAPI: metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: GroupVersion.String(), APIResources: resources,
		},
		// These are for kubectl, which needs only kinds. Without them kube-apiserver logs an error again and again.
		"/openapi/v2": json.RawMessage(`{"swagger":"2.0","info":{"title":"Mnemo","version":"v1alpha1"},"paths":{}}`),
		"/openapi/v3": json.RawMessage(`{"paths":{}}`),
	}
}
