package query

import (
	"context"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// checkedBytes bounds the members that a shared Capturer reads to check one write. No stored View could show that much.
const checkedBytes = 8 * view.MaxEntryBytes

// Check refuses a basis that is not the current one of a valid View. It reads no entry.
// An external source that c does not know is left for the program that supplies it to check.
func (c *Capturer) Check(ctx context.Context, v *v1alpha1.View, expected v1alpha1.ViewBasis) error {
	turn, err := c.checks.Enter(ctx, v.Namespace)
	if err != nil {
		return err
	}
	defer turn.Leave()
	sources := make([]view.Source, len(v.Spec.Sources))
	for i, spec := range v.Spec.Sources {
		claimed, _ := view.SourceBasis(expected, spec.Name)
		// Only the identity is kept, so that one source is in memory at a time.
		identity := &listSource{id: claimed.ID, version: claimed.Version}
		if !c.lacks(spec) {
			source, err := c.openRequired(ctx, v.Namespace, spec)
			if err != nil {
				return refusal.At("spec.sources", i, err)
			}
			identity.id, identity.version = source.Identity()
		}
		sources[i] = identity
	}
	return view.CheckBasis(expected, view.CurrentBasis(v, sources))
}

// CheckAdded refuses a required member that v adds to old, if its source lacks it. It reads no other entry, and
// none from a source for whose kind reads is false. Unchecked says which sources could not be checked: those that
// are missing, replaced, unknown or being restored, and those that a shared Capturer left unread after checkedBytes.
func (c *Capturer) CheckAdded(
	ctx context.Context, old v1alpha1.ViewSpec, v *v1alpha1.View, reads func(view.Kind) bool,
) (unchecked []error, err error) {
	added := view.Added(old, v.Spec)
	if len(added) == 0 {
		return nil, nil
	}
	turn, err := c.checks.Enter(ctx, v.Namespace)
	if err != nil {
		return nil, err
	}
	defer turn.Leave()
	check := memberCheck{members: v.Spec.Members, bounded: c.checks != nil}
	for at, spec := range v.Spec.Sources {
		own := slices.DeleteFunc(slices.Clone(added), func(i int) bool { return v.Spec.Members[i].Source != spec.Name })
		if len(own) == 0 {
			continue
		}
		var unusable error
		err := c.readOne(ctx, v.Namespace, spec, func(source view.Source) (err error) {
			unusable = view.CheckSource(spec, source)
			if unusable == nil && reads(view.TargetOf(spec).Kind) {
				unusable, err = check.read(view.NewScope(spec, source), own)
			}
			return err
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

// memberCheck reads the members of one View, and counts their bytes.
type memberCheck struct {
	members []v1alpha1.Member
	bounded bool
	bytes   int
}

// read reads the members at some indexes of spec.members. If it stops early, unread says why.
func (m *memberCheck) read(scope *view.Scope, places []int) (unread, err error) {
	for _, i := range places {
		if m.bounded && m.bytes > checkedBytes {
			const message = "those before spec.members[%d] are more than %d bytes, so only Go can capture the View"
			return refusal.New(v1alpha1.ReasonTooLarge, "", message, i, checkedBytes), nil
		}
		item, _, err := scope.ReadMember(m.members[i])
		if err != nil {
			return nil, refusal.At("spec.members", i, err)
		}
		m.bytes += item.Size()
	}
	return nil, nil
}

// lacks reports whether spec is an external source that c does not know.
func (c *Capturer) lacks(spec v1alpha1.ViewSource) bool {
	return spec.External != nil && c.externals[spec.External.Name] == nil
}
