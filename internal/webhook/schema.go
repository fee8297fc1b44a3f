package webhook

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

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
func (s *server) checkSchema(request admission.Request, v *verdict) error {
	submitted, old, err := objects[authored](request)
	if err != nil {
		return err
	}
	// Most writes only add requests, and what they leave alone has passed before.
	if submitted == nil || request.SubResource != "" || reflect.DeepEqual(submitted, old) {
		return nil
	}
	byKind, err := s.Schemas()
	if err != nil {
		return err
	}
	schema, known := byKind[request.Kind.Kind]
	if !known {
		return refusal.Invalid("kind", "is not one of Mnemo's")
	}
	text, err := v.applyTo(request.Object.Raw)
	if err != nil {
		return err
	}
	var admitted authored
	var object map[string]any
	if err := errors.Join(decode("", text, &admitted, false), utiljson.Unmarshal(text, &object)); err != nil {
		return err
	}
	if err := checkMetadata(admitted); err != nil {
		return err
	}
	// The API server takes no status from this kind of write.
	delete(object, "status")
	return checkAgainst(schema, object)
}

// applyTo returns an object as the API server will have it after the verdict.
func (v *verdict) applyTo(object []byte) ([]byte, error) {
	if len(v.patch) == 0 {
		return object, nil
	}
	text, err := json.Marshal(v.patch)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return nil, err
	}
	return patch.Apply(object)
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
		return refusal.New(v1alpha1.ReasonTooLarge, faults[0].Field,
			"%s; shorten them, or use kubectl apply --server-side, which keeps no copy of the manifest there", faults[0].Detail)
	}
	return refusal.Invalid(faults[0].Field, "%.500s", faults[0].ErrorBody())
}
