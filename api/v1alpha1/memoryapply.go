package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MemoryApply applies one batch of changes to a Memories, exactly once.
// Its creator needs the verb apply on the target, and no right to read it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=memoryapplies,categories=mnemo
// +kubebuilder:selectablefield:JSONPath=".spec.memories"
// +kubebuilder:printcolumn:name="Memories",type=string,JSONPath=".spec.memories"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="Sequence",type=integer,JSONPath=".status.receipt.sequence"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=".admission.user",priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].message",priority=1
// +kubebuilder:validation:XValidation:rule="has(self.admission)",message="Mnemo's webhook did not handle this write; check that the manager and its webhook configuration are installed"
type MemoryApply struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the request. It cannot change.
	// +required
	Spec MemoryApplySpec `json:"spec"`

	// admission is set by Mnemo. Leave it out of a manifest.
	// +optional
	Admission *Admission `json:"admission,omitempty"`

	// status is the outcome.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status CommandStatus `json:"status,omitzero"`
}

// Target implements Command.
func (c *MemoryApply) Target() (EntityKind, string) { return KindMemories, c.Spec.Memories }

// GetRequest implements Command.
func (c *MemoryApply) GetRequest() Request {
	s := c.Spec
	return Request{
		Changes: s.Changes, ContentContract: s.ContentContract,
		Expected: s.Expected, Operation: s.Operation, Origin: s.Origin,
	}
}

// GetSettings implements Command.
func (c *MemoryApply) GetSettings() CommandSettings { return c.Spec.CommandSettings }

// GetAdmission implements Command.
func (c *MemoryApply) GetAdmission() *Admission { return c.Admission }

// GetStatus implements Command.
func (c *MemoryApply) GetStatus() *CommandStatus { return &c.Status }

// MemoryApplySpec is a fixed request for a Memories.
//
// +kubebuilder:pruning:PreserveUnknownFields
type MemoryApplySpec struct {
	// memories is the name of the target. The command waits until it exists.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Memories string `json:"memories"`

	// changes are applied all or none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Changes []Change `json:"changes,omitempty"`

	// contentContract refuses the request unless this is the contract of the target.
	// +optional
	ContentContract *ContractReference `json:"contentContract,omitempty"`

	CommandSettings `json:",inline"`
}

// MemoryApplyList is a list of MemoryApply objects.
//
// +kubebuilder:object:root=true
type MemoryApplyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MemoryApply `json:"items"`
}
