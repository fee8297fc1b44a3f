package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ContentContract is a version of the checks that the values of a Memories must pass.
// Its name is <key>-v<version>.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=mnemo
// +kubebuilder:printcolumn:name="Key",type=string,JSONPath=".spec.key"
// +kubebuilder:printcolumn:name="Version",type=integer,JSONPath=".spec.version"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type ContentContract struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec cannot change. Different checks need a new version.
	// +required
	Spec ContentContractSpec `json:"spec"`

	// status says whether the checks compile.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status ContentContractStatus `json:"status,omitzero"`
}

// ContentContractSpec holds the checks.
type ContentContractSpec struct {
	// key names the contract across its versions.
	// +required
	// +kubebuilder:validation:MaxLength=200
	Key string `json:"key"`

	// version counts from 1.
	// +required
	// +kubebuilder:validation:Minimum=1
	Version int32 `json:"version"`

	// schema is a JSON Schema for the whole value, {content, metadata}. It can load nothing from outside.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Schema JSON `json:"schema,omitempty"`

	// rules are CEL expressions over the whole value, self. Each must be true.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Rules []ContractRule `json:"rules,omitempty"`
}

// ContractRule is one CEL check.
type ContractRule struct {
	// rule is the expression, such as size(self.content) <= 500.
	// +required
	// +kubebuilder:validation:MaxLength=4096
	Rule string `json:"rule"`

	// message is shown to a writer whose value fails the rule.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}

// ContentContractStatus says whether a contract can be used.
type ContentContractStatus struct {
	// observedGeneration is the generation that the status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// digest covers the schema and rules. A Memories pins it.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Digest string `json:"digest,omitempty"`

	// conditions holds Ready, and Stalled while it is true.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ContentContractList is a list of ContentContract objects.
//
// +kubebuilder:object:root=true
type ContentContractList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ContentContract `json:"items"`
}
