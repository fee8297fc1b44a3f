package webhook

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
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

// authorizeErasures checks the verbs that a write to a head needs besides patch. The manager needs none,
// since it only sends commands, whose creators were checked.
func (s *server) authorizeErasures(ctx context.Context, w *headWrite) error {
	entity := mnemoObject(w.head.EntityKind().Resource(), w.head.GetName())
	var before v1alpha1.Settings
	if !bytes.Equal(w.raw.Spec, w.old.Spec) {
		if err := decode("spec", w.old.Spec, &before); err != nil {
			return err
		}
		if journal.SetsEntityTTL(before, w.head.GetSettings()) {
			if err := s.authorize(ctx, w.review, "spec.ttlSecondsAfterLastWrite", "delete", entity); err != nil {
				return err
			}
		}
	}
	i := slices.IndexFunc(w.head.GetRequests(), journal.ErasesMessages)
	if i < 0 || s.isManager(w.review) || w.head.EntityKind() != v1alpha1.KindTranscript {
		return nil
	}
	return s.authorize(ctx, w.review, fmt.Sprintf("requests[%d]", i), v1alpha1.VerbRedact, entity)
}

// Namespaces says which namespaces the manager serves.
type Namespaces interface {
	// IsListed reports whether the manager is meant to serve a namespace.
	IsListed(namespace string) bool
	// IsGranted reports whether it has its role in a listed one.
	IsGranted(ctx context.Context, namespace string) (bool, error)
}

// admitIfServed calls admit only in a namespace that the manager serves, since elsewhere no controller would follow
// a write up. It still allows what it takes to finish deleting a namespace, because the manager's RoleBinding
// is often the first thing in it to go.
func (s *server) admitIfServed(ctx context.Context, r *review, admit admitFunc) error {
	if !s.Namespaces.IsListed(r.Namespace) {
		return s.admitRelease(ctx, r, refusal.New(v1alpha1.ReasonForbidden, "",
			"Mnemo does not serve the namespace %q; add it to the manager's --namespaces", r.Namespace))
	}
	granted, err := s.Namespaces.IsGranted(ctx, r.Namespace)
	if err != nil {
		return err
	}
	ungranted := refusal.New(v1alpha1.ReasonForbidden, "", "Mnemo's manager has lost its role in the namespace %q; "+
		"bind it to the ClusterRole mnemo-manager again", r.Namespace)
	switch {
	case granted:
		return admit(ctx, r)
	case r.Operation != admissionv1.Delete:
		return s.admitRelease(ctx, r, ungranted)
	case r.Resource.Resource == "pages":
		// The manager cannot see whether a head, perhaps a protected one, still uses the Page.
		return s.requireAdministrator(ctx, r, ungranted)
	}
	return admit(ctx, r)
}

// admitRelease lets an administrator end a head's protection, or take finalizers off an object that is being deleted.
// It refuses any other write.
func (s *server) admitRelease(ctx context.Context, r *review, refused error) error {
	object, old, err := objects[rawObject](r)
	if err != nil {
		return err
	}
	if object == nil || old == nil || len(object.Requests) > 0 || !bytes.Equal(object.State, old.State) {
		return refused
	}
	if old.Metadata.DeletionTimestamp != nil && object.onlyReleases(old) || object.onlyUnprotects(old) {
		return s.requireAdministrator(ctx, r, refused)
	}
	return refused
}

// requireAdministrator returns refused unless the user has a right that none of Mnemo's roles gives.
func (s *server) requireAdministrator(ctx context.Context, r *review, refused error) error {
	err := s.authorize(ctx, r, "", "update", mnemoObject("memories/finalizers", ""))
	if !refusal.Is(err, v1alpha1.ReasonForbidden) {
		return err
	}
	return refused
}
