package webhook

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// admitViewForAnyone is the admission of Views on a cluster without the data API.
// The user in the review may be made up, so the answer must not hold a capture.
func (s *server) admitViewForAnyone(ctx context.Context, request admission.Request, v *verdict) error {
	submitted, _, err := objects[v1alpha1.View](request)
	if err != nil {
		return err
	}
	if submitted != nil && submitted.Spec.Mode == v1alpha1.ViewInline {
		return refusal.New(v1alpha1.ReasonForbidden, "spec.mode",
			"Inline needs Mnemo's aggregated API, data.mnemo.dev, since only there can the manager tell who asks; "+
				"install it, or use the mode Once")
	}
	return s.admitView(ctx, request, v)
}
