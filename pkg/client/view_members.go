package client

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// Include appends members in order, and ignores those that the View has. Only the new ones are checked:
// if one does not exist, the error is [ErrTargetNotFound] and nothing changes. It is safe to repeat.
func (v *View) Include(ctx context.Context, members ...Member) error {
	return v.change(ctx, nil, func(spec v1alpha1.ViewSpec) v1alpha1.ViewSpec { return view.Include(spec, members) })
}

// Exclude takes entries out of the members, and out of what a select yields. It reads no source, so a member
// must be named as it was included, and it deletes nothing there. It is safe to repeat.
func (v *View) Exclude(ctx context.Context, members ...Member) error {
	return v.change(ctx, nil, func(spec v1alpha1.ViewSpec) v1alpha1.ViewSpec { return view.Exclude(spec, members) })
}

// Apply replaces the members. If the View or any source has changed since basis, the error is
// [ErrBasisConflict], even when the members would stay as they are.
func (v *View) Apply(ctx context.Context, basis ViewBasis, members []Member) error {
	return v.change(ctx, &basis, func(spec v1alpha1.ViewSpec) v1alpha1.ViewSpec { return view.Replace(spec, members) })
}

// change edits the current spec, and starts again if another writer got in first.
func (v *View) change(ctx context.Context, expected *ViewBasis, edit func(v1alpha1.ViewSpec) v1alpha1.ViewSpec) error {
	stored, err := v.get(ctx)
	for err == nil {
		next := *stored
		next.Spec = edit(stored.Spec)
		if view.SameChoice(stored.Spec, next.Spec) {
			if expected == nil {
				return nil
			}
			next.Spec = stored.Spec
		}
		if err := v.check(ctx, stored, &next, expected); err != nil {
			return public(err)
		}
		failure := v.patch(ctx, &next, expected)
		if !apierrors.IsInvalid(failure) {
			return public(failure)
		}
		// A failed test in a JSON Patch looks like any other invalid input. Only a new generation tells them apart.
		stored, err = v.get(ctx)
		if err == nil && stored.Generation == next.Generation {
			return public(failure)
		}
	}
	return public(err)
}

// check makes the checks that admission cannot: admission does not see external sources, and accepts a missing one.
func (v *View) check(ctx context.Context, stored, next *v1alpha1.View, expected *ViewBasis) error {
	if expected != nil {
		err := v.client.capturer.Read(ctx, stored, func(sources []view.Source) error {
			return view.CheckBasis(*expected, view.CurrentBasis(stored, sources))
		})
		if err != nil {
			return err
		}
	}
	if err := view.Validate(next.Spec); err != nil {
		return err
	}
	// Stored entries are left to admission, so that the caller need not be able to read Pages.
	isExternal := func(kind view.Kind) bool { return kind == view.External }
	unchecked, err := v.client.capturer.CheckAdded(ctx, stored.Spec, next, isExternal)
	// Admission only warns of a source that it could not check, but here that is an error.
	for _, reason := range unchecked {
		if reason != nil {
			return reason
		}
	}
	return err
}

// patch is guarded by the generation, since the resourceVersion moves with every capture.
func (v *View) patch(ctx context.Context, next *v1alpha1.View, expected *ViewBasis) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	operations := []operation{
		{"test", "/metadata/uid", next.UID},
		{"test", "/metadata/generation", next.Generation},
		{"add", "/spec", next.Spec},
	}
	if expected != nil {
		operations = append(operations, operation{"add", "/expected", expected})
	}
	request := v.client.api.Patch(types.JSONPatchType).Namespace(v.namespace).Resource("views").Name(v.name)
	return writes.Classify(request.MaxRetries(0).Body(jsonBody(operations)).Do(ctx).Error())
}
