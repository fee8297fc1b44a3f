package webhook

import (
	"bytes"
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
)

// anyObject is an object of any of Mnemo's kinds, for the checks that apply to them all.
type anyObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
	Requests json.RawMessage   `json:"requests"`
	State    json.RawMessage   `json:"state"`
}

// equal compares the spec and the metadata, less managedFields, which the API server changes before admission.
func (o *anyObject) equal(other *anyObject) bool {
	a, b := o.Metadata, other.Metadata
	a.ManagedFields, b.ManagedFields = nil, nil
	return bytes.Equal(o.Spec, other.Spec) && equality.Semantic.DeepEqual(a, b)
}

// onlySheds reports whether the object has fewer finalizers or owners than old, and is otherwise equal.
func (o *anyObject) onlySheds(old *anyObject) bool {
	ties := func(m metav1.ObjectMeta) int { return len(m.Finalizers) + len(m.OwnerReferences) }
	rest := *o
	rest.Metadata.Finalizers, rest.Metadata.OwnerReferences = old.Metadata.Finalizers, old.Metadata.OwnerReferences
	return ties(o.Metadata) < ties(old.Metadata) && rest.equal(old)
}

// onlyUnprotects reports whether the object has lost the deletionProtection of old, and is otherwise equal.
func (o *anyObject) onlyUnprotects(old *anyObject) bool {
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

// bytesOutsideState is the size of the object's encoding less its requests, its state and kubectl's copy of its manifest.
func (o *anyObject) bytesOutsideState(encoded []byte) int {
	applied, _ := json.Marshal(o.Metadata.Annotations[manifest.Annotation]) // A string always encodes.
	return len(encoded) - len(o.Requests) - len(o.State) - len(applied)
}
