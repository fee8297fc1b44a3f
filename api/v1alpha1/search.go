package v1alpha1

// SearchSettings says how an entity is searched.
//
// +kubebuilder:pruning:PreserveUnknownFields
type SearchSettings struct {
	// language is a code such as de, and chooses stemming, stop words and the names of months. The default is en.
	// +optional
	// +kubebuilder:validation:MaxLength=35
	Language string `json:"language,omitempty"`

	// semantic makes every search go by meaning as well as by words.
	// The entity's text, and the queries of its searches, are then sent to the manager's embedder.
	// +optional
	Semantic bool `json:"semantic,omitempty"`

	// halfLife favours recent entries: a score halves for each such span, like 30d or 12h, that its entry is older.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	HalfLife string `json:"halfLife,omitempty"`
}

// Vectors says how far an entity's texts have been embedded.
type Vectors struct {
	// model is a digest of the model's name and prefix. It is empty while the vectors are being removed.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Model string `json:"model,omitempty"`

	// dimensions is the length of the model's vectors, once it has made one.
	// +optional
	Dimensions int32 `json:"dimensions,omitempty"`

	// sequence is the last at which every text had its vector.
	// +optional
	Sequence int64 `json:"sequence"`
}

// VectorSwap changes an archive's vectors and nothing else, so it is no commit.
type VectorSwap struct {
	// from is the root that the change started from. It is refused if the root has changed.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	From string `json:"from,omitempty"`

	// root is the new root, under the number of the next fold. Without it, only state.vectors changes.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Root string `json:"root,omitempty"`

	// vectors is the new state.vectors.
	// +optional
	Vectors *Vectors `json:"vectors,omitempty"`
}

// WordsOnly says that some or all of a source with spec.search.semantic was searched by its words alone.
type WordsOnly struct {
	// source is a name in spec.sources, or the name of the entity that was searched.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Source string `json:"source"`

	// reason is Backlog, EmbedderUnavailable or NoEmbedder.
	// +required
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason"`

	// count is the number of texts that have no vector, if the reason is Backlog.
	// +optional
	Count int64 `json:"count,omitempty"`

	// message says the same to a person.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
}

// The reasons of a WordsOnly, and of the condition Embedded while it is false.
const (
	// ReasonBacklog means that some texts have no vector yet.
	ReasonBacklog = "Backlog"
	// ReasonEmbedderUnavailable means that the embedder is down, too slow, or turns the manager away.
	ReasonEmbedderUnavailable = "EmbedderUnavailable"
	// ReasonNoEmbedder means that the process which searched, or the manager, has no embedder.
	ReasonNoEmbedder = "NoEmbedder"
	// ReasonTextsRefused means that the embedder works, and refuses some texts. Only the condition has this reason.
	ReasonTextsRefused = "TextsRefused"
)
