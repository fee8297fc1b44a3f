package webhook

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

func (s *server) isManager(request admission.Request) bool {
	return request.UserInfo.Username == s.Manager
}

// authorize refuses a write, naming field, unless its author has a verb on an object of the same namespace.
func (s *server) authorize(ctx context.Context, request admission.Request, field, verb string, resource schema.GroupResource, name string) error {
	user := request.UserInfo
	kind, subresource, _ := strings.Cut(resource.Resource, "/")
	review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: request.Namespace, Verb: verb, Group: resource.Group, Resource: kind, Subresource: subresource, Name: name,
		},
	}}
	for key, values := range user.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := s.client.Create(ctx, &review); err != nil {
		return fmt.Errorf("asking what the user may do: %w", err)
	}
	if !review.Status.Allowed {
		return refusal.New(v1alpha1.ReasonForbidden, field, "user %q needs the verb %q on %s %q", user.Username, verb, resource, name)
	}
	return nil
}

// authorizeRestore refuses anyone but the manager and a holder of the verb restore on the entity.
func (s *server) authorizeRestore(ctx context.Context, request admission.Request, field string, kind v1alpha1.EntityKind, name string) error {
	if s.isManager(request) {
		return nil
	}
	return s.authorize(ctx, request, field, v1alpha1.VerbRestore, resourceOf(kind), name)
}

func resourceOf(kind v1alpha1.EntityKind) schema.GroupResource {
	return schema.GroupResource{Group: v1alpha1.GroupVersion.Group, Resource: kind.Resource()}
}
