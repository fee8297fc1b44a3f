package webhook

import (
	"errors"
	"strings"

	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// checkAgainst runs the validator that the API server uses for a CRD's schema, and refuses the first fault.
func checkAgainst(schema *spec.Schema, object map[string]any) error {
	result := newFirstFault(schema, "", new(bool)).Validate(object)
	if result.IsValid() {
		return nil
	}
	path, problem := "", result.Errors[0].Error()
	if fault, ok := errors.AsType[*openapierrors.Validation](result.Errors[0]); ok {
		path, problem = strings.TrimPrefix(fault.Name, "."), strings.TrimPrefix(problem, fault.Name+" in body ")
	}
	return refusal.Invalid(path, "the CRD says that it %.200s; correct it, or leave out a field that is null or empty", problem)
}

// firstFault is a validator that skips every value after the first that has a fault. The library would
// compare each fault with all earlier ones, which takes minutes for a long list of bad entries.
type firstFault struct {
	*validate.SchemaValidator
	// found is shared by the validators of all the values of one object.
	found *bool
}

func newFirstFault(schema *spec.Schema, path string, found *bool) validate.ValueValidator {
	return firstFault{found: found, SchemaValidator: validate.NewSchemaValidator(schema, nil, path, strfmt.Default,
		func(o *validate.SchemaValidatorOptions) {
			o.NewValidatorForField = newChild[string](found)
			o.NewValidatorForIndex = newChild[int](found)
		})}
}

// A childHook is how the library asks for the validator of a field, by name, or of a list's element, by index.
type childHook[Place string | int] func(
	_ Place, schema *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option,
) validate.ValueValidator

func newChild[Place string | int](found *bool) childHook[Place] {
	return func(_ Place, schema *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
		return newFirstFault(schema, path, found)
	}
}

// Validate implements validate.ValueValidator.
func (v firstFault) Validate(value any) *validate.Result {
	if *v.found {
		return new(validate.Result)
	}
	result := v.SchemaValidator.Validate(value)
	*v.found = !result.IsValid()
	return result
}
