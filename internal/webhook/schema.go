package webhook

import (
	"encoding/json"
	"reflect"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/install"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

var schemas = sync.OnceValues(install.Schemas)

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
func checkSchema(request admission.Request) error {
	submitted, old, err := objects[authored](request)
	if err != nil {
		return err
	}
	// Most writes only add requests, and what they leave alone has passed before.
	if submitted == nil || request.SubResource != "" || reflect.DeepEqual(submitted, old) {
		return nil
	}
	if err := checkMetadata(request.Kind.Kind, submitted); err != nil {
		return err
	}
	byKind, err := schemas()
	if err != nil {
		return err
	}
	schema, known := byKind[request.Kind.Kind]
	if !known {
		return refusal.Invalid("kind", "is not one of Mnemo's")
	}
	object, err := asStored(request, submitted)
	if err != nil {
		return err
	}
	return checkAgainst(schema, object)
}

func checkMetadata(kind string, object *authored) error {
	meta, path := object.Metadata, field.NewPath("metadata")
	if applied, found := meta.Annotations[manifest.Annotation]; found {
		meta.Annotations[manifest.Annotation] = scrubbed(kind, applied, object.Spec)
	}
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

// scrubbed is kubectl's copy of a manifest as admission leaves it, which may be much shorter than it came.
func scrubbed(kind, applied string, specText json.RawMessage) string {
	switch kind {
	case "View":
		return manifest.ScrubView(applied)
	case string(v1alpha1.KindMemories), string(v1alpha1.KindTranscript):
		var declaring v1alpha1.MemoriesSpec
		_ = json.Unmarshal(specText, &declaring) // A head may have no spec, and a malformed one was refused before.
		declared := map[string]string{}
		for _, item := range declaring.Items {
			declared[item.Key] = item.Key
		}
		return manifest.Scrub(applied, declared)
	}
	return applied
}

// asStored returns what the CRD's validation will see of the writer's own fields, in the form that they will have.
// Admission removes or writes every other field itself.
func asStored(request admission.Request, submitted *authored) (map[string]any, error) {
	parts := map[string]any{}
	if len(submitted.Spec) > 0 {
		parts["spec"] = submitted.Spec
	}
	// Admission removes these from a View unless they are null, which only server-side apply leaves in.
	for name, text := range map[string]json.RawMessage{
		"expected": submitted.Expected, "capture": submitted.Capture, "restored": submitted.Restored,
	} {
		if string(text) == "null" {
			parts[name] = nil
		}
	}
	// It stores a Custom Record and a restored state from Go values, which drops their nulls and empty strings.
	var record v1alpha1.RecordSpec
	if request.Kind.Kind == "Record" && json.Unmarshal(submitted.Spec, &record) == nil && record.Type == v1alpha1.RecordCustom {
		parts["spec"] = record
	}
	if request.Operation == admissionv1.Create {
		var restored struct {
			State *v1alpha1.State `json:"state"`
		}
		if err := decode("", request.Object.Raw, &restored, false); err != nil {
			return nil, err
		}
		if restored.State != nil {
			parts["state"] = restored.State
		}
	}
	text, err := json.Marshal(parts)
	if err != nil {
		return nil, err
	}
	var object map[string]any
	err = utiljson.Unmarshal(text, &object)
	return object, err
}
