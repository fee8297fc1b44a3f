package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// State is the authoritative content of a head: an archive of Pages plus a journal of recent commits.
// Only the webhook writes it.
//
// +structType=atomic
type State struct {
	// format is the oldest version of the stored layout that can hold what the entity has used. It never falls.
	// +required
	Format int32 `json:"format"`

	// id is the entity's UUID. It survives backup and restore, unlike metadata.uid.
	// +required
	// +kubebuilder:validation:MaxLength=36
	ID string `json:"id"`

	// name is the name under which the entity's Pages and Records are stored.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// sequence rises by one for each changed item, and for each request that changes a Transcript.
	// +required
	Sequence int64 `json:"sequence"`

	// count is the number of items, or the next message's index, which counts retracted messages too.
	// +required
	Count int64 `json:"count"`

	// retracted is the number of retracted messages. It and bytes take in a retraction when that is folded.
	// +optional
	Retracted int64 `json:"retracted,omitempty"`

	// bytes is the size of the entity's items, messages and receipts as Pages hold them.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`

	// root is the name of the archive's root Page. It is empty until the first fold.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Root string `json:"root,omitempty"`

	// bucket is the folder of the bucket that holds the Pages. It is empty while they are in the cluster.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	Bucket string `json:"bucket,omitempty"`

	// stay counts the times that the Pages have left the bucket, or a move there was called off.
	// Each stay has keys of its own, so that a late delete of the last one's cannot reach the next one's.
	// +optional
	Stay int64 `json:"stay,omitempty"`

	// moving is true from a change of spec.storage until the Pages are in that place and no other.
	// +optional
	Moving bool `json:"moving,omitempty"`

	// staged is the number of the last staged request that was committed or given up. Only the next can commit.
	// +optional
	Staged int64 `json:"staged,omitempty"`

	// journal holds the commits that are not in the archive yet, oldest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16384
	Journal []Commit `json:"journal,omitempty"`

	// contract is the contract that every item of a Memories has passed.
	// +optional
	Contract *PinnedContract `json:"contract,omitempty"`

	// pendingContract is the contract that spec names, while items are still to be checked against it.
	// +optional
	PendingContract *PendingContract `json:"pendingContract,omitempty"`

	// declaredItems maps each key of spec.items to a digest of its value.
	// +optional
	// +kubebuilder:validation:MaxProperties=4096
	DeclaredItems map[string]string `json:"declaredItems,omitempty"`

	// declaredMessages says which entries of spec.messages have been appended.
	// +optional
	DeclaredMessages *DeclaredMessages `json:"declaredMessages,omitempty"`

	// segmentStart is the index at which the active segment of a Transcript starts.
	// +optional
	SegmentStart int64 `json:"segmentStart,omitempty"`

	// firstExpiry is the earliest expiry of an item in the archive.
	// +optional
	FirstExpiry *metav1.Time `json:"firstExpiry,omitempty"`

	// lastWriteAt is what spec.ttlSecondsAfterLastWrite counts from. It is kept only while that is set.
	// +optional
	LastWriteAt *metav1.Time `json:"lastWriteAt,omitempty"`

	// vectors is set while the archive may hold vectors.
	// +optional
	Vectors *Vectors `json:"vectors,omitempty"`

	// erasedByFold is the number of the last fold that took in a delete, a redaction or a retraction.
	// Pages that were unused after that fold may hold deleted text, and are removed at once.
	// +optional
	ErasedByFold int64 `json:"erasedByFold,omitempty"`

	// unrecorded is the last sequence that was folded while its Record could not be written.
	// +optional
	Unrecorded int64 `json:"unrecorded,omitempty"`

	// restoredAt is the sequence at which the entity was last restored. No Record is made up to it.
	// +optional
	RestoredAt int64 `json:"restoredAt,omitempty"`

	// restoring is true until the Pages and contract of a restored entity have arrived and verify.
	// +optional
	Restoring bool `json:"restoring,omitempty"`
}

// Commit is the effect of one request, or of one change to what spec declares.
// It has the fields of the request's receipt.
type Commit struct {
	// requestId is the request's.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	RequestID string `json:"requestId,omitempty"`

	// time is when the commit was admitted.
	// +required
	Time metav1.MicroTime `json:"time"`

	// user is the authenticated writer, or the creator of the command object.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	User string `json:"user,omitempty"`

	// origin is the request's.
	// +optional
	Origin *Origin `json:"origin,omitempty"`

	// operation is the fixed request's.
	// +optional
	Operation *Operation `json:"operation,omitempty"`

	// digest identifies the fixed request without holding its text.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Digest string `json:"digest,omitempty"`

	// staged names the Page that holds the request, if that was too large for etcd.
	// The commit's values, reasons and messages are then empty.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Staged string `json:"staged,omitempty"`

	// startSequence is the entity's sequence before the commit.
	// +required
	StartSequence int64 `json:"startSequence"`

	// sequence is the entity's sequence after it.
	// +required
	Sequence int64 `json:"sequence"`

	// changes lists the items that really changed. Each raises the sequence by one.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8192
	Changes []CommittedChange `json:"changes,omitempty"`

	// packedChanges is changes as JSON text. It stands in for a long list of a write that was too large for etcd.
	// +optional
	PackedChanges string `json:"packedChanges,omitempty"`

	// start is the number of messages that the Transcript had before the commit.
	// +optional
	Start *int64 `json:"start,omitempty"`

	// messages are the appended messages.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Messages []Message `json:"messages,omitempty"`

	// startSegment is the segment that the commit started.
	// +optional
	StartSegment *StartSegment `json:"startSegment,omitempty"`

	// redactions lists the messages that a redaction really changed.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Redactions []CommittedRedaction `json:"redactions,omitempty"`

	// retracted is the indexes whose messages the commit erased.
	// +optional
	Retracted *Range `json:"retracted,omitempty"`
}

// CommittedRedaction is a message as a redaction left it.
type CommittedRedaction struct {
	// index is the message's.
	// +required
	Index int64 `json:"index"`

	// message is what is left.
	// +required
	Message Message `json:"message"`

	// time is when the original was appended.
	// +required
	Time metav1.Time `json:"time"`

	// replaced is true if the writer gave the message.
	// +optional
	Replaced bool `json:"replaced,omitempty"`
}

// CommittedChange is a change that had an effect.
type CommittedChange struct {
	// commandIndex is the change's index in its request.
	// +required
	CommandIndex int32 `json:"commandIndex"`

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

	// value is the item's whole new value.
	// +optional
	Value *Value `json:"value,omitempty"`

	// reason is the writer's.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Reason string `json:"reason,omitempty"`

	// createdSequence is the sequence at which an updated item was created.
	// +optional
	CreatedSequence int64 `json:"createdSequence,omitempty"`

	// createdAt is when an updated item was created.
	// +optional
	CreatedAt *metav1.Time `json:"createdAt,omitempty"`

	// at is when the value happened, unless that is the commit's time.
	// +optional
	At *metav1.Time `json:"at,omitempty"`

	// expiresAt is the item's expiry after the change.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// previousExpiresAt is its expiry before the change.
	// +optional
	PreviousExpiresAt *metav1.Time `json:"previousExpiresAt,omitempty"`
}

// PinnedContract is a contract with the digest of its checks.
type PinnedContract struct {
	// key is the contract's spec.key.
	// +required
	// +kubebuilder:validation:MaxLength=200
	Key string `json:"key"`

	// version is the contract's spec.version.
	// +required
	Version int32 `json:"version"`

	// digest covers the contract's schema and rules. The built-in contract has none.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Digest string `json:"digest,omitempty"`
}

// PendingContract is a contract that writes must pass already, and older items may not.
type PendingContract struct {
	PinnedContract `json:",inline"`

	// since is the sequence after which every write has passed it.
	// +required
	Since int64 `json:"since"`
}

// DeclaredMessages identifies the entries of spec.messages that have been appended.
type DeclaredMessages struct {
	// count is their number.
	// +required
	Count int32 `json:"count"`

	// digest covers them all, in order.
	// +required
	// +kubebuilder:validation:MaxLength=64
	Digest string `json:"digest"`
}
