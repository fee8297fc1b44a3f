package capture

import (
	"context"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// Check refuses a basis that is not the current one of a valid View. It reads no entry.
// An external source that c does not know is left for the program that supplies it to check.
func (c *Capturer) Check(ctx context.Context, v *v1alpha1.View, expected v1alpha1.ViewBasis) (err error) {
	sources := make([]view.Source, len(v.Spec.Sources))
	for i, spec := range v.Spec.Sources {
		if c.lacks(spec) {
			claimed, _ := view.BasisOf(expected, spec.Name)
			sources[i] = &listed{id: claimed.ID, version: claimed.Version}
		} else if sources[i], err = c.openRequired(ctx, v.Namespace, spec); err != nil {
			return refusal.At("spec.sources", i, err)
		}
	}
	return view.CheckBasis(expected, view.Basis(v, sources))
}

// CheckAdded refuses a member that old lacks and its source does not have. It reads no other entry, and none from
// a source whose kind reads refuses. A source that is missing, replaced, unknown or being restored is returned in unchecked.
func (c *Capturer) CheckAdded(ctx context.Context, old v1alpha1.ViewSpec, v *v1alpha1.View, reads func(view.Kind) bool) (unchecked []error, err error) {
	added := view.Added(old, v.Spec)
	for at, spec := range v.Spec.Sources {
		own := slices.DeleteFunc(slices.Clone(added), func(i int) bool { return v.Spec.Members[i].Source != spec.Name })
		if len(own) == 0 {
			continue
		}
		var unusable error
		err := c.ReadOne(ctx, v.Namespace, spec, func(source view.Source) error {
			if unusable = view.CheckSource(spec, source); unusable != nil || !reads(view.TargetOf(spec).Kind) {
				return nil
			}
			scope := view.NewScope(spec, source)
			for _, i := range own {
				if _, err := scope.Read(v.Spec.Members[i].Key); err != nil {
					return refusal.At("spec.members", i, err)
				}
			}
			return nil
		})
		switch {
		case refusal.Is(err, v1alpha1.ReasonBusy), c.lacks(spec):
			unchecked = append(unchecked, refusal.At("spec.sources", at, err))
		case err != nil:
			return nil, err
		case unusable != nil:
			unchecked = append(unchecked, refusal.At("spec.sources", at, unusable))
		}
	}
	return unchecked, nil
}

func (c *Capturer) lacks(spec v1alpha1.ViewSource) bool {
	return spec.External != nil && c.externals[spec.External.Name] == nil
}
