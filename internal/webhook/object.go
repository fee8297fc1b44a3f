package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// objects decodes the object of a write and the one before it. Either is nil if the operation has none.
func objects[T any](r *review) (object, old *T, err error) {
	if err := decode("", r.Object.Raw, &object); err != nil {
		return nil, nil, err
	}
	err = decode("", r.OldObject.Raw, &old)
	return object, old, err
}

// decodeStrictly is like decode, but refuses an unknown field.
func decodeStrictly[T any](field string, text []byte, into *T) error {
	return decode(field, text, into, jsonv2.RejectUnknownMembers(true))
}

// decode reads a part of an object, which may be absent. Admission runs before the API server's schema check,
// so decode is the first to meet a value of the wrong type, and must name its field.
func decode[T any](field string, text []byte, into *T, options ...jsonv2.Options) error {
	if len(text) == 0 {
		return nil
	}
	err := jsonv2.Unmarshal(text, into, options...)
	wrong, ok := errors.AsType[*jsonv2.SemanticError](err)
	if !ok {
		return err
	}
	field = value.FieldAt(field, wrong.JSONPointer)
	if errors.Is(err, jsonv2.ErrUnknownName) {
		return refusal.Invalid(field, "is not a known field; see kubectl explain")
	}
	if wrong.GoType == reflect.TypeFor[metav1.Time]() {
		return refusal.Invalid(field, "must be a time such as 2026-01-31T09:00:00Z")
	}
	advice := "quote YAML strings that look like numbers or booleans"
	if wrong.JSONKind == '"' {
		advice = "write numbers and booleans without quotes"
	}
	return refusal.Invalid(field, "has the wrong type; see kubectl explain, and %s", advice)
}

// rawObject is an object of any of Mnemo's kinds. Its parts stay as the API server encoded them,
// which is how their limits are counted.
type rawObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
	Requests json.RawMessage   `json:"requests"`
	State    json.RawMessage   `json:"state"`
}

// equal compares the spec and the metadata, less managedFields, which the API server changes before admission.
func (o *rawObject) equal(other *rawObject) bool {
	a, b := o.Metadata, other.Metadata
	a.ManagedFields, b.ManagedFields = nil, nil
	return bytes.Equal(o.Spec, other.Spec) && equality.Semantic.DeepEqual(a, b)
}

// onlyReleases reports whether the object has fewer finalizers or owners than old, and is otherwise equal.
func (o *rawObject) onlyReleases(old *rawObject) bool {
	ties := func(m metav1.ObjectMeta) int { return len(m.Finalizers) + len(m.OwnerReferences) }
	rest := *o
	rest.Metadata.Finalizers, rest.Metadata.OwnerReferences = old.Metadata.Finalizers, old.Metadata.OwnerReferences
	return ties(o.Metadata) < ties(old.Metadata) && rest.equal(old)
}

// onlyUnprotects reports whether the object has lost the deletionProtection of old, and is otherwise equal.
func (o *rawObject) onlyUnprotects(old *rawObject) bool {
	const field = "deletionProtection"
	var spec, before map[string]json.RawMessage
	// An absent spec leaves its map empty.
	_, _ = json.Unmarshal(o.Spec, &spec), json.Unmarshal(old.Spec, &before)
	unprotects := string(before[field]) == "true" && string(spec[field]) != "true"
	delete(spec, field)
	delete(before, field)
	rest := *o
	rest.Spec = old.Spec
	return unprotects && equality.Semantic.DeepEqual(spec, before) && rest.equal(old)
}

// bytesOutsideState is the object's encoded size less its requests, its state and kubectl's copy of its manifest.
func (o *rawObject) bytesOutsideState(encoded []byte) int {
	applied, _ := json.Marshal(o.Metadata.Annotations[manifest.Annotation]) // A string always encodes.
	return len(encoded) - len(o.Requests) - len(o.State) - len(applied)
}
