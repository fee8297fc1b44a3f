package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TranscriptAppend appends one batch of messages to a Transcript, exactly once.
// Its creator needs the verb apply on the target, and no right to read it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=transcriptappends,categories=mnemo
// +kubebuilder:selectablefield:JSONPath=".spec.transcript"
// +kubebuilder:printcolumn:name="Transcript",type=string,JSONPath=".spec.transcript"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="Sequence",type=integer,JSONPath=".status.receipt.sequence"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=".admission.user",priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].message",priority=1
// +kubebuilder:validation:XValidation:rule="has(self.admission)",message="Mnemo's webhook did not handle this write; check that the manager and its webhook configuration are installed"
type TranscriptAppend struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the request. It cannot change.
	// +required
	Spec TranscriptAppendSpec `json:"spec"`

	// admission is set by Mnemo. Leave it out of a manifest.
	// +optional
	Admission *Admission `json:"admission,omitempty"`

	// status is the outcome.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status CommandStatus `json:"status,omitzero"`
}

// Target implements Command.
func (c *TranscriptAppend) Target() (EntityKind, string) { return KindTranscript, c.Spec.Transcript }

// GetRequest implements Command.
func (c *TranscriptAppend) GetRequest() Request {
	s := c.Spec
	return Request{
		Messages: s.Messages, StartSegment: s.StartSegment, Redact: s.Redact, Retract: s.Retract,
		Expected: s.Expected, Operation: s.Operation, Origin: s.Origin,
	}
}

// GetSettings implements Command.
func (c *TranscriptAppend) GetSettings() CommandSettings { return c.Spec.CommandSettings }

// GetAdmission implements Command.
func (c *TranscriptAppend) GetAdmission() *Admission { return c.Admission }

// GetStatus implements Command.
func (c *TranscriptAppend) GetStatus() *CommandStatus { return &c.Status }

// TranscriptAppendSpec is a fixed request for a Transcript.
//
// +kubebuilder:pruning:PreserveUnknownFields
type TranscriptAppendSpec struct {
	// transcript is the name of the target. The command waits until it exists.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Transcript string `json:"transcript"`

	// messages are appended all or none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Messages []Message `json:"messages,omitempty"`

	// startSegment starts a new active segment, in place of appending messages.
	// +optional
	StartSegment *StartSegment `json:"startSegment,omitempty"`

	// redact erases the text of messages, in place of appending. The creator also needs the verb redact.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Redact []Redaction `json:"redact,omitempty"`

	// retract erases the end of the transcript, in place of appending. The creator also needs the verb redact.
	// +optional
	Retract *Retraction `json:"retract,omitempty"`

	CommandSettings `json:",inline"`
}

// TranscriptAppendList is a list of TranscriptAppend objects.
//
// +kubebuilder:object:root=true
type TranscriptAppendList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TranscriptAppend `json:"items"`
}
