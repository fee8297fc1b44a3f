package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Memories is a collection of what an agent remembers.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=memories,singular=memories,categories=mnemo
// +kubebuilder:printcolumn:name="Items",type=integer,JSONPath=".state.count"
// +kubebuilder:printcolumn:name="Sequence",type=integer,JSONPath=".state.sequence"
// +kubebuilder:printcolumn:name="Contract",type=string,JSONPath=".state.contract.key"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Bytes",type=integer,JSONPath=".state.bytes",priority=1
// +kubebuilder:printcolumn:name="ID",type=string,JSONPath=".state.id",priority=1
// +kubebuilder:printcolumn:name="Bucket",type=string,JSONPath=".state.bucket",priority=1
// +kubebuilder:validation:XValidation:rule="has(self.state) && !has(self.requests)",message="Mnemo's webhook did not handle this write; check that the manager and its webhook configuration are installed"
type Memories struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds settings and declared content. Mnemo never writes it.
	// +optional
	Spec MemoriesSpec `json:"spec,omitzero"`

	// requests are commands, added with a JSON Patch. They run in order, all or none, and are never stored.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Requests []Request `json:"requests,omitempty"`

	// state is the content. A submitted state is ignored, except to restore a backup.
	// +optional
	State *State `json:"state,omitempty"`

	// status reports on upkeep.
	// +optional
	Status HeadStatus `json:"status,omitzero"`
}

// EntityKind implements Head.
func (*Memories) EntityKind() EntityKind { return KindMemories }

// GetSettings implements Head.
func (h *Memories) GetSettings() Settings { return h.Spec.Settings }

// GetRequests implements Head.
func (h *Memories) GetRequests() []Request { return h.Requests }

// GetState implements Head.
func (h *Memories) GetState() *State { return h.State }

// GetStatus implements Head.
func (h *Memories) GetStatus() *HeadStatus { return &h.Status }

// MemoriesSpec holds the settings and declared items of a Memories.
// An unknown field reaches the webhook and is refused.
//
// +kubebuilder:pruning:PreserveUnknownFields
type MemoriesSpec struct {
	Settings `json:",inline"`

	// contentContract names the checks that every value must pass. By default they are the built-in ones alone.
	// +optional
	ContentContract *ContractReference `json:"contentContract,omitempty"`

	// items are the items that this manifest owns. Adding, editing and removing an entry creates, updates
	// and deletes its item. Items written through requests are left alone.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Items []DeclaredItem `json:"items,omitempty"`
}

// DeclaredItem is an item that a manifest owns.
type DeclaredItem struct {
	// key identifies the item across edits.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`

	Value `json:",inline"`
}

// MemoriesList is a list of Memories objects.
//
// +kubebuilder:object:root=true
type MemoriesList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Memories `json:"items"`
}
