package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Transcript is the record of a conversation. Its messages keep their indexes for ever.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=transcripts,singular=transcript,categories=mnemo
// +kubebuilder:printcolumn:name="Messages",type=integer,JSONPath=".state.count"
// +kubebuilder:printcolumn:name="Sequence",type=integer,JSONPath=".state.sequence"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Retracted",type=integer,JSONPath=".state.retracted",priority=1
// +kubebuilder:printcolumn:name="Bytes",type=integer,JSONPath=".state.bytes",priority=1
// +kubebuilder:printcolumn:name="ID",type=string,JSONPath=".state.id",priority=1
// +kubebuilder:printcolumn:name="Bucket",type=string,JSONPath=".state.bucket",priority=1
// +kubebuilder:validation:XValidation:rule="has(self.state) && !has(self.requests)",message="Mnemo's webhook did not handle this write; check that the manager and its webhook configuration are installed"
type Transcript struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds settings and declared content. Mnemo never writes it.
	// +optional
	Spec TranscriptSpec `json:"spec,omitzero"`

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
func (*Transcript) EntityKind() EntityKind { return KindTranscript }

// GetSettings implements Head.
func (h *Transcript) GetSettings() Settings { return h.Spec.Settings }

// GetRequests implements Head.
func (h *Transcript) GetRequests() []Request { return h.Requests }

// GetState implements Head.
func (h *Transcript) GetState() *State { return h.State }

// GetStatus implements Head.
func (h *Transcript) GetStatus() *HeadStatus { return &h.Status }

// TranscriptSpec holds the settings and declared messages of a Transcript.
// An unknown field reaches the webhook and is refused.
//
// +kubebuilder:pruning:PreserveUnknownFields
type TranscriptSpec struct {
	Settings `json:",inline"`

	// messages may only grow. New entries are appended after whatever the transcript holds by then.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Messages []Message `json:"messages,omitempty"`
}

// TranscriptList is a list of Transcript objects.
//
// +kubebuilder:object:root=true
type TranscriptList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Transcript `json:"items"`
}
