package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ManagerRequest is the part of a request that is refused from anyone but Mnemo's manager.
type ManagerRequest struct {
	// user is the creator of the command object that the request comes from.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	User string `json:"user,omitempty"`

	// staged names the Page in the bucket that holds the rest of the request.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Staged string `json:"staged,omitempty"`

	// uid is the metadata.uid of the head that a request for its upkeep, such as fold, was worked out for.
	// A head restored since then has the same id and may have the same root, but not the same content.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	UID string `json:"uid,omitempty"`

	// fold swaps the archive's root and trims the journal.
	// +optional
	Fold *Fold `json:"fold,omitempty"`

	// move swaps the archive's root for a copy in another place.
	// +optional
	Move *Move `json:"move,omitempty"`

	// vectors stores or removes vectors.
	// +optional
	Vectors *VectorSwap `json:"vectors,omitempty"`

	// moving sets state.moving.
	// +optional
	Moving *bool `json:"moving,omitempty"`

	// giveUpStaged keeps the staged requests up to this number from committing, so that they can be swept.
	// +optional
	GiveUpStaged int64 `json:"giveUpStaged,omitempty"`

	// verified ends a restore.
	// +optional
	Verified bool `json:"verified,omitempty"`

	// switchContract makes the pending contract, which every item has passed, the contract.
	// +optional
	SwitchContract *PendingContract `json:"switchContract,omitempty"`

	// expire deletes items whose time is up, in an ordinary commit.
	// +optional
	Expire *Expiration `json:"expire,omitempty"`
}

// Expiration names items that were due when the manager looked. Any that was renewed or deleted since is left alone.
type Expiration struct {
	// at is when the manager looked.
	// +required
	At metav1.Time `json:"at"`

	// memoryIds are the items' ids.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	// +kubebuilder:validation:items:MaxLength=36
	MemoryIDs []string `json:"memoryIds"`
}

// Fold moves the oldest commits of the journal into the archive.
type Fold struct {
	// from is the root that the fold started from. The fold is refused if the root has changed.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	From string `json:"from,omitempty"`

	// root is the new root Page.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Root string `json:"root"`

	// commits is the number of commits that the new root adds.
	// +required
	// +kubebuilder:validation:Minimum=1
	Commits int32 `json:"commits"`

	// unrecorded is the last sequence among them that has no Record although it should.
	// +optional
	Unrecorded int64 `json:"unrecorded,omitempty"`

	// retracted is the number of messages that their retractions take out of the archive.
	// +optional
	Retracted int64 `json:"retracted,omitempty"`

	// retractedBytes is the size of those messages.
	// +optional
	RetractedBytes int64 `json:"retractedBytes,omitempty"`

	// firstExpiry is the earliest expiry of an item under the new root.
	// +optional
	FirstExpiry *metav1.Time `json:"firstExpiry,omitempty"`
}

// Move names the place where an archive's Pages are from now on.
type Move struct {
	// from is the root whose Pages were copied. The move is refused if the root has changed.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	From string `json:"from,omitempty"`

	// root has the same content, under the number of the next fold.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Root string `json:"root"`

	// staged is state.staged as it was when they were copied.
	// +optional
	Staged int64 `json:"staged,omitempty"`

	// bucket is the new state.bucket.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	Bucket string `json:"bucket,omitempty"`
}
