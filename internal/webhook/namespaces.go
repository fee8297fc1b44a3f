package webhook

import (
	"bytes"
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Namespaces says which namespaces the manager serves.
type Namespaces interface {
	// IsListed reports whether the manager is meant to serve a namespace.
	IsListed(namespace string) bool
	// IsGranted reports whether it has its role in a listed one.
	IsGranted(ctx context.Context, namespace string) (bool, error)
}

// confine refuses writes in a namespace where no controller would follow them up. It leaves open what it takes
// to finish deleting such a namespace, whose RoleBinding for the manager is often the first thing to go.
func (s *server) confine(admit admitFunc) admitFunc {
	return func(ctx context.Context, request admission.Request, v *verdict) error {
		if !s.Namespaces.IsListed(request.Namespace) {
			return s.admitRelease(ctx, request, refusal.New(v1alpha1.ReasonForbidden, "",
				"Mnemo does not serve the namespace %q; add it to the manager's --namespaces", request.Namespace))
		}
		granted, err := s.Namespaces.IsGranted(ctx, request.Namespace)
		if err != nil {
			return err
		}
		ungranted := refusal.New(v1alpha1.ReasonForbidden, "",
			"Mnemo's manager has lost its role in the namespace %q; bind it to the ClusterRole mnemo-manager again", request.Namespace)
		switch {
		case granted:
			return admit(ctx, request, v)
		case request.Operation != admissionv1.Delete:
			return s.admitRelease(ctx, request, ungranted)
		case request.Resource.Resource == "pages":
			// The manager cannot see whether a head, perhaps a protected one, still uses the Page.
			return s.requireAdministrator(ctx, request, ungranted)
		}
		return admit(ctx, request, v)
	}
}

// admitRelease lets an administrator end a head's protection, or take finalizers off an object that is being deleted.
// It refuses any other write.
func (s *server) admitRelease(ctx context.Context, request admission.Request, refused error) error {
	object, old, err := objects[anyObject](request)
	if err != nil {
		return err
	}
	if object == nil || old == nil || len(object.Requests) > 0 || !bytes.Equal(object.State, old.State) {
		return refused
	}
	if old.Metadata.DeletionTimestamp != nil && object.onlySheds(old) || object.onlyUnprotects(old) {
		return s.requireAdministrator(ctx, request, refused)
	}
	return refused
}

// requireAdministrator returns refused unless the user has a right that none of Mnemo's roles gives.
func (s *server) requireAdministrator(ctx context.Context, request admission.Request, refused error) error {
	finalizers := schema.GroupResource{Group: v1alpha1.GroupVersion.Group, Resource: "memories/finalizers"}
	if err := s.authorize(ctx, request, "", "update", finalizers, ""); !refusal.Is(err, v1alpha1.ReasonForbidden) {
		return err
	}
	return refused
}
