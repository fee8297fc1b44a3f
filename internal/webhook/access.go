package webhook

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// rbacObject is what a verb is on. Its resource may have a subresource, as in memories/finalizers.
type rbacObject struct {
	schema.GroupResource
	name string
}

func mnemoObject(resource, name string) rbacObject {
	return rbacObject{schema.GroupResource{Group: v1alpha1.GroupVersion.Group, Resource: resource}, name}
}

func (s *server) isManager(r *review) bool { return r.UserInfo.Username == s.Manager }

// authorize refuses a write, naming field, unless its author has a verb on an object of the same namespace.
func (s *server) authorize(ctx context.Context, r *review, field, verb string, on rbacObject) error {
	user := r.UserInfo
	resource, subresource, _ := strings.Cut(on.Resource, "/")
	access := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: on.Group, Resource: resource, Subresource: subresource,
			Namespace: r.Namespace, Name: on.name,
		},
	}}
	for key, values := range user.Extra {
		access.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := s.client.Create(ctx, &access); err != nil {
		return fmt.Errorf("asking what the user may do: %w", err)
	}
	if !access.Status.Allowed {
		return refusal.New(v1alpha1.ReasonForbidden, field,
			"user %q needs the verb %q on %s %q", user.Username, verb, on.GroupResource, on.name)
	}
	return nil
}

// authorizeRestore refuses anyone but the manager and a holder of the verb restore on the entity.
func (s *server) authorizeRestore(ctx context.Context, r *review, field string, entity v1alpha1.Subject) error {
	if s.isManager(r) {
		return nil
	}
	return s.authorize(ctx, r, field, v1alpha1.VerbRestore, mnemoObject(entity.Kind.Resource(), entity.Name))
}
