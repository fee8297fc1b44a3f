package query

import (
	"context"
	"errors"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// Erase returns the capture in a View's status, less what has been deleted since. It only looks entries up.
// A source that cannot be read gives an error, and holds up neither the result nor the other sources.
func (c *Capturer) Erase(ctx context.Context, v *v1alpha1.View) (v1alpha1.Capture, error) {
	held := v.Status.Capture.DeepCopy()
	var failures []error
	for _, spec := range v.Spec.Sources {
		if !view.HasText(*held, spec.Name) {
			continue
		}
		err := c.ReadOne(ctx, v.Namespace, spec, func(source view.Source) error { return view.Erase(v, held, spec, source) })
		// An awaited source is Busy while it is being restored, which is no failure.
		if !slices.Contains(held.Awaited, spec.Name) || !refusal.Is(err, v1alpha1.ReasonBusy) {
			failures = append(failures, err)
		}
	}
	return *held, errors.Join(failures...)
}
