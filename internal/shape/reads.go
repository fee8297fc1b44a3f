// Package shape holds the JSON that programs exchange with Mnemo: what the data API takes and gives, what the plugin
// prints with -o json, and what the MCP tools return. Scripts depend on these types, so they are apart from the Go
// client's, and a field is never renamed or taken away.
package shape

import (
	"encoding/json"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Basis is a version of an entity.
type Basis struct {
	ID       string `json:"id"`
	Sequence int64  `json:"sequence"`
}

// Item is one memory.
type Item struct {
	ID        string          `json:"id"`
	Key       string          `json:"key,omitempty"`
	Content   string          `json:"content"`
	Metadata  json.RawMessage `json:"metadata,omitempty"`
	CreatedAt time.Time       `json:"createdAt"`
	UpdatedAt time.Time       `json:"updatedAt,omitzero"`
	Traits
}

// Traits is what a read says of a memory or a message besides its value.
type Traits struct {
	At        time.Time `json:"at,omitzero"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	ETag      string    `json:"etag,omitempty"`
	Redacted  bool      `json:"redacted,omitempty"`
}

// Said is a message in any format.
type Said struct {
	Role string `json:"role,omitempty"`
	// Content is the text of a provider's message, which is itself in Message.
	Content string          `json:"content"`
	Format  v1alpha1.Format `json:"format,omitempty"`
	Message json.RawMessage `json:"message,omitempty"`
}

// Message is a message at its place in a transcript.
type Message struct {
	Index int64     `json:"index"`
	Time  time.Time `json:"time"`
	Said
	Metadata json.RawMessage `json:"metadata,omitempty"`
	Traits
}

// Entry is a search hit or an entry of a View.
type Entry struct {
	Source string `json:"source,omitempty"`
	// Key is a memory's key or else its id, a message's index, or a ConfigMap's key.
	Key   string  `json:"key"`
	ID    string  `json:"id,omitempty"`
	Score float64 `json:"score,omitempty"`
	// WordScore and MeaningScore are the parts of Score, in a search that went by both.
	WordScore    float64 `json:"wordScore,omitempty"`
	MeaningScore float64 `json:"meaningScore,omitempty"`
	Said
	Metadata json.RawMessage `json:"metadata,omitempty"`
	Traits
	// Clipped marks an entry that the budget has cut down.
	Clipped bool `json:"clipped,omitempty"`
	// Erased marks an entry that was deleted, redacted or retracted after a Once View captured it.
	Erased bool `json:"erased,omitempty"`
}

// Hits is the result of a search.
type Hits struct {
	Basis Basis   `json:"basis"`
	Hits  []Entry `json:"hits"`
	// WordsOnly is set if the search should have gone by meaning too, and did not, or not for every text.
	WordsOnly []v1alpha1.WordsOnly `json:"wordsOnly,omitempty"`
}

// Items is a collection, or a part of one.
type Items struct {
	Basis Basis  `json:"basis"`
	Items []Item `json:"items"`
	// Continue is set if there is a further page, and is how to ask for that.
	Continue string `json:"continue,omitempty"`
}

// Messages is a transcript, or a part of one.
type Messages struct {
	Basis    Basis     `json:"basis"`
	Messages []Message `json:"messages"`
	// Rest is set if not all that was asked for fits in one answer, and is what to ask for next.
	Rest *v1alpha1.Range `json:"rest,omitempty"`
}

// NamedHits is the result of a search in many entities.
type NamedHits struct {
	Hits      []NamedHit           `json:"hits"`
	WordsOnly []v1alpha1.WordsOnly `json:"wordsOnly,omitempty"`
}

// NamedHit is a hit with the name and the basis of its entity.
type NamedHit struct {
	Name  string `json:"name"`
	Basis Basis  `json:"basis"`
	Entry
}

// Capture is the entries of a View.
type Capture struct {
	Basis     v1alpha1.ViewBasis   `json:"basis"`
	Entries   []Entry              `json:"entries"`
	Tokens    int64                `json:"tokens"`
	Dropped   int64                `json:"dropped"`
	WordsOnly []v1alpha1.WordsOnly `json:"wordsOnly,omitempty"`
}
