package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// EntityKind is the kind of a head.
//
// +kubebuilder:validation:Enum=Memories;Transcript
type EntityKind string

// The kinds of heads.
const (
	KindMemories   EntityKind = "Memories"
	KindTranscript EntityKind = "Transcript"
)

// Resource is the kind's name in URLs and RBAC rules.
func (k EntityKind) Resource() string {
	if k == KindMemories {
		return "memories"
	}
	return "transcripts"
}

// Head is a Memories or a Transcript: the one object in which an entity's writes commit.
//
// +kubebuilder:object:generate=false
type Head interface {
	metav1.Object
	runtime.Object

	// EntityKind says which of the two it is.
	EntityKind() EntityKind
	// GetSettings returns the part of spec that both kinds have.
	GetSettings() Settings
	// GetRequests returns the commands that a write carries.
	GetRequests() []Request
	// GetState returns the content, which is nil only before the head is created.
	GetState() *State
	// GetStatus returns the status, to read or to change.
	GetStatus() *HeadStatus
}

// Settings is the part of spec that Memories and Transcript share.
type Settings struct {
	// history says which Records are kept.
	// +optional
	History *History `json:"history,omitempty"`

	// deletionProtection refuses DELETE while it is true, so that a GitOps prune cannot erase what agents wrote.
	// +optional
	DeletionProtection bool `json:"deletionProtection,omitempty"`

	// ttlSecondsAfterLastWrite deletes the entity that long after its last commit, unless it has deletionProtection.
	// Whoever sets it needs the verb delete on the entity.
	// +optional
	// +kubebuilder:validation:Minimum=1
	TTLSecondsAfterLastWrite *int32 `json:"ttlSecondsAfterLastWrite,omitempty"`

	// storage is where the entity's Pages are kept, and changing it moves them. Without it, a new entity
	// gets the manager's --default-storage, and any other stays where it is.
	// +optional
	Storage Storage `json:"storage,omitempty"`

	// search says how the entity is searched.
	// +optional
	Search *SearchSettings `json:"search,omitempty"`
}

// Storage is a place for Pages.
//
// +kubebuilder:validation:Enum=Cluster;Bucket
type Storage string

// The places for Pages.
const (
	// StorageCluster keeps them in etcd, as Page objects.
	StorageCluster Storage = "Cluster"
	// StorageBucket keeps them in the manager's bucket.
	StorageBucket Storage = "Bucket"
)

// History says which Records an entity keeps.
//
// +kubebuilder:pruning:PreserveUnknownFields
type History struct {
	// limit is the number of Records kept: 200 by default, and none if 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	Limit *int32 `json:"limit,omitempty"`

	// metadataFields names the members of an item's metadata that its Records show. By default they show none.
	// With "*" they keep whole values.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	MetadataFields []string `json:"metadataFields,omitempty"`

	// ttlSeconds deletes each Record that long after its commit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	TTLSeconds *int32 `json:"ttlSeconds,omitempty"`
}

// HeadStatus reports on a head's upkeep. It has no observedGeneration, which every commit would outdate.
type HeadStatus struct {
	// conditions are Ready, Folded, Recorded, Erased and, for Memories, ContractSatisfied;
	// Reconciling and Stalled appear while they are true, Moved while it is false, and Embedded with search.semantic.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// settled is where the entity last stood idle, with no upkeep left to do. A write outdates it and does not
	// remove it.
	// +optional
	Settled *Settled `json:"settled,omitempty"`
}

// Settled is the manager's note to its successor, which sends no request for a head that still matches it.
type Settled struct {
	// uid is the head's, so that a status which was copied to another head says nothing.
	// +required
	// +kubebuilder:validation:MaxLength=128
	UID string `json:"uid"`

	// fold is the number of the fold that emptied the journal. Every delete up to it is erased.
	// +required
	Fold int64 `json:"fold"`

	// historyLimit is the limit to which the Records were pruned.
	// +required
	HistoryLimit int32 `json:"historyLimit"`

	// historyTTLSeconds is the age to which they were pruned.
	// +optional
	HistoryTTLSeconds int32 `json:"historyTTLSeconds,omitempty"`

	// oldestRecord is the time of the oldest Record that is left, if they are pruned by age.
	// +optional
	OldestRecord metav1.Time `json:"oldestRecord,omitzero"`

	// pages is the number of Pages, all of them in use.
	// +required
	Pages int32 `json:"pages"`

	// time is when the upkeep ended.
	// +required
	Time metav1.Time `json:"time"`
}
