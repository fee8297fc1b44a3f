package webhook

import (
	"context"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

func (s *server) admitContract(ctx context.Context, r *review) error {
	object, old, err := objects[v1alpha1.ContentContract](r)
	if err != nil {
		return err
	}
	if old != nil {
		s.keepFinalizer(r, &object.ObjectMeta, old.Finalizers, v1alpha1.FinalizerInUse)
		return contract.CheckUnchanged(old.Spec, object.Spec)
	}
	end, err := s.Contracts.AwaitTurn(ctx, r.Namespace)
	if err != nil {
		return err
	}
	defer end()
	compiled, err := contract.CompileNew(object.Spec, ctx.Done())
	if err != nil {
		return refusal.Under("spec", err)
	}
	if object.Name != compiled.Name() {
		return refusal.Invalid("metadata.name", "must be %q, the key and version", compiled.Name())
	}
	s.keepFinalizer(r, &object.ObjectMeta, nil, v1alpha1.FinalizerInUse)
	return manifest.CheckContract(object.Annotations[manifest.Annotation], compiled.Pin())
}
