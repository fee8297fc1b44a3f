package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// View assembles entries of Memories, Transcripts and ConfigMaps for a model call. It owns no content.
// Whoever changes its spec needs get on each source; whoever can read it reads its entries.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=mnemo
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=".spec.mode"
// +kubebuilder:printcolumn:name="Entries",type=integer,JSONPath=".status.count"
// +kubebuilder:printcolumn:name="Tokens",type=integer,JSONPath=".status.tokens"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Dropped",type=integer,JSONPath=".status.dropped",priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].message",priority=1
// +kubebuilder:validation:XValidation:rule="!has(self.expected) && has(self.capture) == (self.spec.mode == 'Inline')",message="Mnemo's webhook did not handle this write; check that the manager and its webhook configuration are installed"
type View struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what the View shows. Mnemo never writes it.
	// +required
	Spec ViewSpec `json:"spec"`

	// expected makes an update conditional: it is refused unless the View and every source are still
	// at this basis, even if it changes nothing. It is never stored.
	// +optional
	Expected *ViewBasis `json:"expected,omitempty"`

	// capture is the answer to a dry-run create in the mode Inline. It is never stored.
	// +optional
	Capture *Capture `json:"capture,omitempty"`

	// restored holds the capture of a Once View that was created from a dump, until the manager has moved it
	// to status. Only Mnemo writes it.
	// +optional
	Restored *Capture `json:"restored,omitempty"`

	// status holds the capture of a Live or Once View. Only the manager writes it.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status ViewStatus `json:"status,omitzero"`
}

// ViewMode says when a View is captured.
//
// +kubebuilder:validation:Enum=Live;Once;Inline
type ViewMode string

// The modes of Views.
const (
	// ViewLive follows its sources.
	ViewLive ViewMode = "Live"
	// ViewOnce keeps the first capture of its spec, less whatever is deleted later.
	ViewOnce ViewMode = "Once"
	// ViewInline is captured in the answer to a dry-run create.
	ViewInline ViewMode = "Inline"
)

// ViewSpec chooses a View's entries: its members, then each source's selection.
// An unknown field, at any depth, reaches the webhook and is refused.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ViewSpec struct {
	// sources are where entries come from. They need not exist yet.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Sources []ViewSource `json:"sources"`

	// members are entries chosen one by one, in order. A budget never drops them, and a missing one is an error
	// unless it is optional.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Members []Member `json:"members,omitempty"`

	// exclude lists entries that no select may yield. Excluding a message excludes its tool group.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Exclude []Member `json:"exclude,omitempty"`

	// budget drops the oldest or lowest-ranked selected entries until the rest fit.
	// If a Transcript's newest turn does not, the View is TooLarge.
	// +optional
	Budget *Budget `json:"budget,omitempty"`

	// mode is Live to follow the sources, Once to keep the first capture, or Inline to get the
	// capture in the answer to a dry-run create.
	// +optional
	// +kubebuilder:default=Live
	Mode ViewMode `json:"mode,omitempty"`
}

// ViewSource names one source: exactly one of memories, transcript, configMap and external.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ViewSource struct {
	// name is how members and entries refer to the source.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// memories is a Memories. An item's key is its own key or its id, and items are in the order of creation.
	// +optional
	Memories *SourceReference `json:"memories,omitempty"`

	// transcript is a Transcript. A message's key is its index, in decimal.
	// +optional
	Transcript *SourceReference `json:"transcript,omitempty"`

	// configMap is a ConfigMap. Its entries are those of data, in the order of their keys.
	// +optional
	ConfigMap *SourceReference `json:"configMap,omitempty"`

	// external is a source that a Go program supplies. Only that program can capture the View.
	// +optional
	External *SourceReference `json:"external,omitempty"`

	// keys limits the source to these entries, in this order. By default it is whole.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4096
	// +kubebuilder:validation:items:MaxLength=253
	Keys []string `json:"keys,omitzero"`

	// select adds entries by rule. Without it the source gives only its members.
	// +optional
	Select *Select `json:"select,omitempty"`
}

// SourceReference names a source in the View's namespace.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SourceReference struct {
	// name is the source's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// id pins the source, so that a namesake is not taken for it: an entity's state.id or a ConfigMap's uid.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ID string `json:"id,omitempty"`
}

// To add a field to Select, follow the steps at the top of internal/memorycore/view/select.go.

// Select chooses entries of a source. Its fields narrow the choice in the order activeSegment, range,
// where, last, and then search or startOnUser. A tool call and its results are in or out together.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Select struct {
	// all chooses every entry.
	// +optional
	All bool `json:"all,omitempty"`

	// activeSegment keeps the messages of a Transcript's active segment.
	// +optional
	ActiveSegment bool `json:"activeSegment,omitempty"`

	// range keeps the entries at some positions. A tool group belongs to the range in which it starts.
	// +optional
	Range *SelectRange `json:"range,omitempty"`

	// where is a CEL expression over self, which has key, content, metadata and at, and a message's role and index.
	// An entry for which it fails, such as on a missing field, is not selected.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Where string `json:"where,omitempty"`

	// last keeps at most this many entries from the end.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Last *int32 `json:"last,omitempty"`

	// search keeps the entries that best match a query, best first.
	// +optional
	Search *SelectSearch `json:"search,omitempty"`

	// startOnUser makes a Transcript's window start with something that the user said, by taking whole turns.
	// +optional
	StartOnUser bool `json:"startOnUser,omitempty"`

	// keepSystem adds the system and developer messages that a Transcript starts with, wherever the window is.
	// They do not count against last, and a budget never drops them.
	// +optional
	KeepSystem bool `json:"keepSystem,omitempty"`
}

// SelectRange is a run of positions in a source.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SelectRange struct {
	// start is the first position, counted from 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Start int64 `json:"start,omitempty"`

	// count is the number of positions. Those past the end yield nothing.
	// +required
	// +kubebuilder:validation:Minimum=0
	Count int64 `json:"count"`
}

// SelectSearch ranks entries by the words they share with a query and, if their entity asks for it, by meaning.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SelectSearch struct {
	// query is plain text, with no operators.
	// +required
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`

	// limit is the greatest number of hits: 10 by default.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Limit int32 `json:"limit,omitempty"`

	// halfLife takes the place of the entity's spec.search.halfLife. With 0, age does not count.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	HalfLife string `json:"halfLife,omitempty"`
}

// Member names one entry of a source.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Member struct {
	// source is a name in spec.sources.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Source string `json:"source"`

	// key is an item's key or id, a message's index as a string, or a ConfigMap's key.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`

	// optional leaves a member out while its source has no such entry. The source itself must exist.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// Budget bounds the size of a capture.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Budget struct {
	// tokens is the most that the entries may count, by the tokenizer o200k_base.
	// +required
	// +kubebuilder:validation:Minimum=1
	Tokens int64 `json:"tokens"`

	// maxEntryTokens clips each entry that counts more, and marks the place. By default none is clipped.
	// +optional
	// +kubebuilder:validation:Minimum=16
	MaxEntryTokens int32 `json:"maxEntryTokens,omitempty"`
}

// ViewStatus is a View's capture, or why it has none.
type ViewStatus struct {
	// observedGeneration is the generation that the status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions holds Ready, which means complete at basis; Reconciling and Stalled appear while they are true.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	Capture `json:",inline"`
}

// ViewList is a list of View objects.
//
// +kubebuilder:object:root=true
type ViewList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []View `json:"items"`
}
