package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Page is an immutable piece of an entity's archive. Only Mnemo and a restore create one.
// Its name is <owner>-<fold>-<digest of data>.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=mnemo
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=".spec.subject.kind"
// +kubebuilder:printcolumn:name="Entity",type=string,JSONPath=".spec.subject.name"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type Page struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec cannot change.
	// +required
	Spec PageSpec `json:"spec"`
}

// PageSpec holds a Page's data.
type PageSpec struct {
	// subject is the entity that the Page belongs to.
	// +required
	Subject Subject `json:"subject"`

	// data is JSON Lines: a header, then entries sorted by key. If etcd could not hold them, they are compressed.
	// +required
	// +kubebuilder:validation:MaxLength=1572864
	Data string `json:"data"`
}

// Subject names an entity in the same namespace.
type Subject struct {
	// kind is Memories or Transcript.
	// +required
	Kind EntityKind `json:"kind"`

	// name is the head's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// id is the head's state.id.
	// +required
	// +kubebuilder:validation:MaxLength=36
	ID string `json:"id"`
}

// PageList is a list of Page objects.
//
// +kubebuilder:object:root=true
type PageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Page `json:"items"`
}
