package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types that a request is made of keep unknown fields, so that the webhook can refuse a
// misspelt one. Pruned, it would turn a guarded write into an unguarded one.

// Request is one command for a head. It has changes (Memories), or one of messages, startSegment, redact and
// retract (Transcript).
//
// +kubebuilder:pruning:PreserveUnknownFields
type Request struct {
	// requestId is echoed by the commit, so that a writer finds its own in state.journal.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	RequestID string `json:"requestId,omitempty"`

	// changes are applied to a Memories, all or none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Changes []Change `json:"changes,omitempty"`

	// messages are appended to a Transcript, all or none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Messages []Message `json:"messages,omitempty"`

	// startSegment starts a new active segment of a Transcript.
	// +optional
	StartSegment *StartSegment `json:"startSegment,omitempty"`

	// redact erases the text of messages of a Transcript, all or none. It needs the verb redact.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Redact []Redaction `json:"redact,omitempty"`

	// retract erases the end of a Transcript. It needs the verb redact.
	// +optional
	Retract *Retraction `json:"retract,omitempty"`

	// expected refuses the request unless the entity is at this basis.
	// +optional
	Expected *Expected `json:"expected,omitempty"`

	// operation makes the request fixed: sent again, it returns its first receipt and does nothing.
	// +optional
	Operation *Operation `json:"operation,omitempty"`

	// origin is shown in the commit's Record.
	// +optional
	Origin *Origin `json:"origin,omitempty"`

	// contentContract refuses the request unless this is the contract of the Memories.
	// +optional
	ContentContract *ContractReference `json:"contentContract,omitempty"`

	// manager holds what only Mnemo's manager may ask.
	// +optional
	Manager *ManagerRequest `json:"manager,omitempty"`
}

// Action is what a change does to an item.
//
// +kubebuilder:validation:Enum=create;update;delete;put
type Action string

// The actions of changes.
const (
	ActionCreate Action = "create"
	ActionUpdate Action = "update"
	ActionDelete Action = "delete"
	// ActionPut is committed as a create or an update, depending on whether an item has its key.
	ActionPut Action = "put"
)

// Change creates, updates or deletes one item.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Change struct {
	// action is create, update, delete, or put, which creates or updates the item with a key.
	// +required
	Action Action `json:"action"`

	// memoryId names the item to update or delete.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	MemoryID string `json:"memoryId,omitempty"`

	// key names the item to update, delete or put in place of memoryId, or gives a new item its key.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`

	// value is the item's whole new value. A delete has none.
	// +optional
	Value *Value `json:"value,omitempty"`

	// reason is shown in the commit's Record until the item is deleted.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Reason string `json:"reason,omitempty"`

	// ifMatch refuses the request unless the item still has this etag, which a read gave.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	IfMatch string `json:"ifMatch,omitempty"`

	// ttlSeconds deletes the item that long after this change. 0 removes its expiry. By default it keeps what it has.
	// +optional
	// +kubebuilder:validation:Minimum=0
	TTLSeconds *int32 `json:"ttlSeconds,omitempty"`

	// at is when what the value says happened, to the second. By default it is the commit's time.
	// +optional
	At *metav1.Time `json:"at,omitempty"`
}

// Redaction erases the text of one message. The message keeps its index, role and tool-call ids.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Redaction struct {
	// index is the message's.
	// +required
	// +kubebuilder:validation:Minimum=0
	Index *int64 `json:"index"`

	// message takes its place, and must have the same role and tool-call ids. By default it says "[redacted]".
	// +optional
	Message *Message `json:"message,omitempty"`

	// ifMatch refuses the request unless the message still has this etag. Without it, a replacement
	// could bring back text that another redaction has removed since the message was read.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	IfMatch string `json:"ifMatch,omitempty"`
}

// Retraction erases the end of a transcript. The indexes of those messages are never used again.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Retraction struct {
	// from is the first index to erase.
	// +required
	// +kubebuilder:validation:Minimum=0
	From *int64 `json:"from"`
}

// StartSegment says where a new segment starts.
//
// +kubebuilder:pruning:PreserveUnknownFields
type StartSegment struct {
	// at is the index of the segment's first message: one of the active segment, but not its first.
	// +required
	At int64 `json:"at"`
}

// Expected is the basis that a writer relies on.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Expected struct {
	// id is the entity's state.id.
	// +required
	// +kubebuilder:validation:MaxLength=36
	ID string `json:"id"`

	// sequence is the entity's state.sequence. Without it, any sequence of that entity will do.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Sequence *int64 `json:"sequence,omitempty"`
}

// Operation names a fixed request for the life of its entity.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Operation struct {
	// contextId names the run, turn or call that makes the request.
	// +required
	// +kubebuilder:validation:MaxLength=253
	ContextID string `json:"contextId"`

	// position names the step within that context.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Position string `json:"position"`
}

// Origin says where a change came from, in the writer's own words.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Origin struct {
	// contextId names the run, turn or call.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ContextID string `json:"contextId,omitempty"`

	// parent is the name of the Record under which this one belongs.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Parent string `json:"parent,omitempty"`
}

// ContractReference names the ContentContract <key>-v<version>, or the built-in memory.content version 1.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ContractReference struct {
	// key is the contract's spec.key.
	// +required
	// +kubebuilder:validation:MaxLength=200
	Key string `json:"key"`

	// version is the contract's spec.version.
	// +required
	// +kubebuilder:validation:Minimum=1
	Version int32 `json:"version"`
}

// Receipt is the lasting result of a fixed request.
type Receipt struct {
	// id is the entity's id.
	// +required
	// +kubebuilder:validation:MaxLength=36
	ID string `json:"id"`

	// startSequence is the entity's sequence before the request.
	// +required
	StartSequence int64 `json:"startSequence"`

	// sequence is the entity's sequence after it.
	// +required
	Sequence int64 `json:"sequence"`

	// changes lists the changes of a Memories that had an effect.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Changes []ReceiptChange `json:"changes,omitempty"`

	// start is the index of the first message appended to a Transcript.
	// +optional
	Start *int64 `json:"start,omitempty"`

	// count is the number of messages appended to a Transcript.
	// +optional
	Count *int64 `json:"count,omitempty"`
}

// ReceiptChange ties a change of a request to its item.
type ReceiptChange struct {
	// commandIndex is the change's index in the request.
	// +required
	CommandIndex int32 `json:"commandIndex"`

	// memoryId is the item's id.
	// +required
	// +kubebuilder:validation:MaxLength=36
	MemoryID string `json:"memoryId"`
}
