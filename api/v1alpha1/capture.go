package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReasonErased is the reason of the Ready condition of a Once View that has an erased entry.
const ReasonErased = "Erased"

// Capture is the values of a View's entries at one basis.
type Capture struct {
	// basis says which versions of the View and its sources the entries come from.
	// +optional
	Basis *ViewBasis `json:"basis,omitempty"`

	// entries are the members, then each source's selection. Together they take at most 1 MiB.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32768
	Entries []Entry `json:"entries,omitempty"`

	// count is the number of entries.
	// +optional
	Count int64 `json:"count"`

	// tokens is what the entries count against the budget. Without a budget nothing is counted.
	// +optional
	Tokens int64 `json:"tokens,omitempty"`

	// dropped is the number of selected entries that the budget left out.
	// +optional
	Dropped int64 `json:"dropped,omitempty"`

	// wordsOnly lists the sources whose search should have gone by meaning too, and did not, or not for every text.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	WordsOnly []WordsOnly `json:"wordsOnly,omitempty"`

	// awaited names the sources of a restored Once View that have not been restored yet.
	// Their entries may turn out to have been deleted.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	Awaited []string `json:"awaited,omitempty"`
}

// ViewBasis identifies a state of a View and of all its sources.
//
// +structType=atomic
type ViewBasis struct {
	// viewUID is the View's metadata.uid. A View that is not stored has none.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	ViewUID string `json:"viewUID,omitempty"`

	// viewRevision is the View's metadata.generation, or 0 if it is not stored.
	// +required
	ViewRevision int64 `json:"viewRevision"`

	// sources has one element for each of spec.sources.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Sources []SourceBasis `json:"sources"`
}

// SourceBasis identifies a state of one source.
type SourceBasis struct {
	// name is the source's name in the View.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// id is an entity's state.id or a ConfigMap's uid.
	// +required
	// +kubebuilder:validation:MaxLength=253
	ID string `json:"id"`

	// scope is "whole", or "keys:" and a digest of the source's keys.
	// +required
	// +kubebuilder:validation:MaxLength=64
	Scope string `json:"scope"`

	// version is an entity's sequence or a ConfigMap's resourceVersion.
	// +required
	Version int64 `json:"version"`
}

// Entry is one value of a capture: a memory, a message or a ConfigMap's value.
type Entry struct {
	// source is a name in spec.sources.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Source string `json:"source"`

	// key names the entry in its source. For a memory it is the item's key if it has one, and otherwise its id.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`

	// memoryId is a memory's id.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	MemoryID string `json:"memoryId,omitempty"`

	// role is a message's speaker. For a provider's message it is derived.
	// +optional
	Role Role `json:"role,omitempty"`

	// content is the text, unless json holds it.
	// +optional
	// +kubebuilder:validation:MaxLength=1048576
	Content string `json:"content,omitempty"`

	// metadata is a memory's, unless json holds it, or a message's, unless metadataJSON holds it.
	// +optional
	// +nullable
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Metadata JSON `json:"metadata,omitempty"`

	// metadataJSON is the text of a message's metadata, which Kubernetes tools would have altered as a plain field.
	// +optional
	// +kubebuilder:validation:MaxLength=1048576
	MetadataJSON string `json:"metadataJSON,omitempty"`

	// at is when a memory or a message happened.
	// +optional
	At *metav1.Time `json:"at,omitempty"`

	// expiresAt is when a memory is deleted.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// etag is a memory's, for a change's ifMatch.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	ETag string `json:"etag,omitempty"`

	// redacted marks what a redaction has left of a message.
	// +optional
	Redacted bool `json:"redacted,omitempty"`

	// clipped marks an entry that budget.maxEntryTokens has cut down. It has no etag.
	// +optional
	Clipped bool `json:"clipped,omitempty"`

	// format is the provider API that json is written for.
	// +optional
	Format Format `json:"format,omitempty"`

	// json is a provider's message as exact JSON text. Without a format it is the text of an object with
	// content, and metadata or role, which Kubernetes tools would have altered as plain fields.
	// +optional
	// +kubebuilder:validation:MaxLength=1048576
	JSON string `json:"json,omitempty"`

	// score is a search hit's relevance, as a decimal number. Higher is better.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Score string `json:"score,omitempty"`

	// wordScore is the part of score that words gave, if the search also went by meaning.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	WordScore string `json:"wordScore,omitempty"`

	// meaningScore is the rest.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	MeaningScore string `json:"meaningScore,omitempty"`

	// erased is true if the entry was deleted, redacted or retracted after a Once View captured it.
	// It then has no value.
	// +optional
	Erased bool `json:"erased,omitempty"`
}
