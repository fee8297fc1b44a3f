package webhook

import (
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

func (s *server) admitRecord(ctx context.Context, request admission.Request, _ *verdict) error {
	record, old, err := objects[v1alpha1.Record](request)
	switch {
	case err != nil || s.isManager(request):
		return err
	case old != nil && !reflect.DeepEqual(record.Spec, old.Spec):
		return refusal.New(v1alpha1.ReasonForbidden, "spec", "a commit's Record changes only by erasure")
	case record.Spec.Subject == nil:
		return refusal.Invalid("spec.subject", "is required")
	case len(record.Finalizers) > 0:
		return refusal.New(v1alpha1.ReasonForbidden, "metadata.finalizers", "would keep deleted text from being erased")
	case old == nil:
		if err := s.authorizeRestore(ctx, request, "spec.type", record.Spec.Subject.Kind, record.Spec.Subject.Name); err != nil {
			return err
		}
	}
	if name := naming.Record(*record.Spec.Subject, record.Spec.Sequence); record.Name != name {
		return refusal.Invalid("metadata.name", "must be %q", name)
	}
	return naming.CheckLabels(record.Labels, naming.RecordLabels(*record.Spec.Subject, record.Spec.Sequence))
}
