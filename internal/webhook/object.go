package webhook

import (
	"bytes"
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
