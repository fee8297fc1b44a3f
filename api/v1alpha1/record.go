package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RecordType says what a Record is about.
//
// +kubebuilder:validation:Enum=MemoriesChanged;MessagesAppended;SegmentStarted;MessagesRedacted;MessagesRetracted;Custom
type RecordType string

// The types of Records. Users create only Custom ones.
const (
	RecordMemoriesChanged   RecordType = "MemoriesChanged"
	RecordMessagesAppended  RecordType = "MessagesAppended"
	RecordSegmentStarted    RecordType = "SegmentStarted"
	RecordMessagesRedacted  RecordType = "MessagesRedacted"
	RecordMessagesRetracted RecordType = "MessagesRetracted"
	RecordCustom            RecordType = "Custom"
)

// Record says who changed what in one commit, or is a node of a host's own call tree.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=mnemo
// +kubebuilder:selectablefield:JSONPath=".spec.type"
// +kubebuilder:selectablefield:JSONPath=".spec.subject.name"
// +kubebuilder:selectablefield:JSONPath=".spec.origin.contextId"
// +kubebuilder:selectablefield:JSONPath=".spec.parent"
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=".spec.type"
// +kubebuilder:printcolumn:name="Subject",type=string,JSONPath=".spec.subject.name"
// +kubebuilder:printcolumn:name="Sequence",type=integer,JSONPath=".spec.sequence"
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=".spec.user"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Title",type=string,JSONPath=".spec.custom.title",priority=1
// +kubebuilder:printcolumn:name="Context",type=string,JSONPath=".spec.origin.contextId",priority=1
// +kubebuilder:printcolumn:name="Parent",type=string,JSONPath=".spec.parent",priority=1
type Record struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec of a commit's Record changes only when text is erased.
	// +required
	Spec RecordSpec `json:"spec"`
}

// RecordSpec is the content of a Record.
type RecordSpec struct {
	// type says what the Record is about.
	// +required
	Type RecordType `json:"type"`

	// subject is the entity that changed.
	// +optional
	Subject *Subject `json:"subject,omitempty"`

	// sequence is the entity's sequence after the commit.
	// +optional
	Sequence int64 `json:"sequence,omitempty"`

	// time is when the commit or the Custom Record was admitted. Mnemo sets it.
	// +optional
	Time *metav1.MicroTime `json:"time,omitempty"`

	// user is the authenticated writer, or the creator of the command object or Custom Record. Mnemo sets it.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	User string `json:"user,omitempty"`

	// origin is what the writer gave, if anything.
	// +optional
	Origin *Origin `json:"origin,omitempty"`

	// parent is the name of the Record above this one. It cannot change.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Parent string `json:"parent,omitempty"`

	// changes lists the items that the commit changed.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8192
	Changes []RecordedChange `json:"changes,omitempty"`

	// packedChanges is changes as JSON text. It stands in for a long list of a write that was too large for etcd.
	// +optional
	PackedChanges string `json:"packedChanges,omitempty"`

	// range is the appended messages, or the new segment's messages when it started.
	// +optional
	Range *Range `json:"range,omitempty"`

	// indexes lists the redacted messages.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Indexes []int64 `json:"indexes,omitempty"`

	// retracted is the indexes whose messages a retraction erased.
	// +optional
	Retracted *Range `json:"retracted,omitempty"`

	// custom is the content of a Custom Record, and the only part of its spec that may change.
	// +optional
	Custom *Custom `json:"custom,omitempty"`
}

// Custom is a step of a host's own work, such as a run, a model call or a tool call.
type Custom struct {
	// title says what the step is.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Title string `json:"title,omitempty"`

	// json is anything that the host wants kept, as exact JSON text of at most 256 KiB.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	JSON string `json:"json,omitempty"`

	// start is when the step began, by the host's clock, with six decimals as in 2026-01-02T15:04:05.000000Z.
	// It cannot change once it is set.
	// +optional
	Start *metav1.MicroTime `json:"start,omitempty"`

	// end is when the step was over, by the same clock. It needs a start, and cannot change once it is set.
	// +optional
	End *metav1.MicroTime `json:"end,omitempty"`
}

// RecordedChange is one changed item.
type RecordedChange struct {
	// action is create, update or delete.
	// +required
	Action Action `json:"action"`

	// memoryId is the item's id.
	// +required
	// +kubebuilder:validation:MaxLength=36
	MemoryID string `json:"memoryId"`

	// key is the item's key, if it has one.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`

	// The new content, with the metadata that history.metadataFields names.
	Value `json:",inline"`

	// whole is true if that is the whole value, because history.metadataFields had "*".
	// +optional
	Whole bool `json:"whole,omitempty"`

	// at is when the value happened, unless that is the commit's time.
	// +optional
	At *metav1.Time `json:"at,omitempty"`

	// expiresAt is the item's expiry after the change.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// reason is the writer's.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Reason string `json:"reason,omitempty"`

	// omitted is true if the write was too large for etcd, so that its value and reason were never here.
	// +optional
	Omitted bool `json:"omitted,omitempty"`

	// erased is true once the item is deleted, and its value and reason are gone from here.
	// +optional
	Erased bool `json:"erased,omitempty"`
}

// Range is a run of messages.
type Range struct {
	// start is the index of the first message.
	// +required
	// +kubebuilder:validation:Minimum=0
	Start int64 `json:"start"`

	// count is the number of messages.
	// +required
	// +kubebuilder:validation:Minimum=0
	Count int64 `json:"count"`
}

// RecordList is a list of Record objects.
//
// +kubebuilder:object:root=true
type RecordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Record `json:"items"`
}
