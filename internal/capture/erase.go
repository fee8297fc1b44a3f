package capture

import (
	"context"
	"errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// Erase returns the capture that a View keeps, less what has been deleted since. A source that cannot be
// read gives an error, and holds up neither the result nor the other sources.
func (c *Capturer) Erase(ctx context.Context, v *v1alpha1.View) (v1alpha1.Capture, error) {
	kept := v.Status.Capture.DeepCopy()
	var failures []error
	for _, spec := range v.Spec.Sources {
		failures = append(failures, c.ReadOne(ctx, v.Namespace, spec, func(source view.Source) error {
			return view.Erase(kept, spec.Name, source)
		}))
	}
	return *kept, errors.Join(failures...)
}
