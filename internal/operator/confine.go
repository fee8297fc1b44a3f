package operator

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// confinedServer refuses writes and deletes outside its namespaces, where no controller would follow them up.
type confinedServer struct {
	webhook.Server

	namespaces []string
}

func confine(server webhook.Server, namespaces []string) webhook.Server {
	if len(namespaces) == 0 {
		return server
	}
	return confinedServer{Server: server, namespaces: namespaces}
}

// Register takes only admission webhooks, so that none can slip past the check.
func (s confinedServer) Register(path string, handler http.Handler) {
	hook := handler.(*admission.Webhook)
	inner := hook.Handler
	hook.Handler = admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		if slices.Contains(s.namespaces, request.Namespace) {
			return inner.Handle(ctx, request)
		}
		return admission.Denied(fmt.Sprintf("Mnemo does not serve the namespace %q; add it to the manager's --namespaces", request.Namespace))
	})
	s.Server.Register(path, hook)
}
