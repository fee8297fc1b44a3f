package dataapi

import (
	"encoding/json"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
)

// descriptions are the documents, by path, that kube-apiserver fetches of every aggregated API.
var descriptions = map[string]any{
	// Only subresources are listed, so that kubectl shows no new kind.
	root: metav1.APIResourceList{
		TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
		GroupVersion: GroupVersion.String(),
		APIResources: []metav1.APIResource{
			// It is not namespaced, so that no Role, however wide, allows a forged review.
			{Name: "webhooks/review", Group: "admission.k8s.io", Version: "v1", Kind: "AdmissionReview", Verbs: []string{"create"}},
		},
	},
	// No path is meant for users, but kube-apiserver would log an error for a missing document again and again.
	"/openapi/v2": json.RawMessage(`{"swagger":"2.0","info":{"title":"Mnemo","version":"v1alpha1"},"paths":{}}`),
	"/openapi/v3": json.RawMessage(`{"paths":{}}`),
}

func serveJSON(document any) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { responsewriters.WriteRawJSON(http.StatusOK, document, w) })
}
