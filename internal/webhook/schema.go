package webhook

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// authored is the part of any object that is stored much as its writer sent it.
type authored struct {
	Metadata struct {
		Labels          map[string]string       `json:"labels"`
		Annotations     map[string]string       `json:"annotations"`
		Finalizers      []string                `json:"finalizers"`
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	Spec     json.RawMessage `json:"spec"`
	Expected json.RawMessage `json:"expected"`
	Capture  json.RawMessage `json:"capture"`
	Restored json.RawMessage `json:"restored"`
}

// checkSchema refuses, with a 400, a write that the API server would find invalid after admission.
// The API server would answer 422, on which kubectl apply --force and Flux delete the object and create it again.
//
// The core's checks cannot stand in for this one, since they see Go values, in which an empty
// string, a null and an absent field are all the same. The API server has already applied defaults
// and dropped the nulls that it forgives. It also forgives a stored field that a stricter schema no
// longer allows, but Mnemo's schemas never become stricter.
func (s *server) checkSchema(r *review) error {
	submitted, old, err := objects[authored](r)
	if err != nil {
		return err
	}
	// Most writes only add requests, and what they leave alone has passed before.
	if submitted == nil || r.SubResource != "" || reflect.DeepEqual(submitted, old) {
		return nil
	}
	byKind, err := s.Schemas()
	if err != nil {
		return err
	}
	schema, known := byKind[r.Kind.Kind]
	if !known {
		return refusal.Invalid("kind", "is not one of Mnemo's")
	}
	text, err := r.patchedObject()
	if err != nil {
		return err
	}
	var admitted authored
	var object map[string]any
	if err := errors.Join(decode("", text, &admitted), utiljson.Unmarshal(text, &object)); err != nil {
		return err
	}
	if err := checkMetadata(admitted); err != nil {
		return err
	}
	// The API server takes no status from this kind of write.
	delete(object, "status")
	return checkAgainst(schema, object)
}

// patchedObject returns the object as the API server will have it after the answer.
func (r *review) patchedObject() ([]byte, error) {
	if len(r.patch) == 0 {
		return r.Object.Raw, nil
	}
	text, err := json.Marshal(r.patch)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return nil, err
	}
	return patch.Apply(r.Object.Raw)
}

func checkMetadata(object authored) error {
	meta, path := object.Metadata, field.NewPath("metadata")
	faults := slices.Concat(
		metav1validation.ValidateLabels(meta.Labels, path.Child("labels")),
		apivalidation.ValidateAnnotations(meta.Annotations, path.Child("annotations")),
		apivalidation.ValidateFinalizers(meta.Finalizers, path.Child("finalizers")),
		apivalidation.ValidateOwnerReferences(meta.OwnerReferences, path.Child("ownerReferences")),
	)
	switch {
	case len(faults) == 0:
		return nil
	case faults[0].Type == field.ErrorTypeTooLong && faults[0].Field == "metadata.annotations":
		return refusal.New(v1alpha1.ReasonTooLarge, faults[0].Field, "%s; shorten them, "+
			"or use kubectl apply --server-side, which keeps no copy of the manifest there", faults[0].Detail)
	}
	return refusal.Invalid(faults[0].Field, "%.500s", faults[0].ErrorBody())
}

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
	return refusal.Invalid(path,
		"the CRD says that it %.200s; correct it, or leave out a field that is null or empty", problem)
}

// firstFault is a validator that skips every value after the first that has a fault. The library would
// compare each fault with all earlier ones, which takes minutes for a long list of bad entries.
type firstFault struct {
	*validate.SchemaValidator
	// found is shared by the validators of all the values of one object.
	found *bool
}

type validator = validate.ValueValidator

func newFirstFault(schema *spec.Schema, path string, found *bool) validator {
	forChildren := func(o *validate.SchemaValidatorOptions) {
		o.NewValidatorForField = newChild[string](found)
		o.NewValidatorForIndex = newChild[int](found)
	}
	return firstFault{validate.NewSchemaValidator(schema, nil, path, strfmt.Default, forChildren), found}
}

// newChild returns what the library calls for the validator of a field, by name, or of a list's element, by index.
func newChild[At any](found *bool) func(At, *spec.Schema, any, string, strfmt.Registry, ...validate.Option) validator {
	return func(_ At, schema *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validator {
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
