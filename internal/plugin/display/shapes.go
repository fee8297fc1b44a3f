package display

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// The types in this package are what `-o json` prints and what the MCP tools return. Scripts depend
// on them, so they are apart from the client's, and a field is never renamed or taken away.

// Basis is a version of an entity.
type Basis struct {
	ID       string `json:"id"`
	Sequence int64  `json:"sequence"`
}

// BasisOf leaves out the resourceVersion, which moves without a change of content.
func BasisOf(b client.Basis) Basis { return Basis{ID: b.ID, Sequence: b.Sequence} }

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

// ItemsOf never returns nil, so that no items print as [].
func ItemsOf(items ...client.Item[json.RawMessage]) []Item {
	shown := make([]Item, len(items))
	for i, item := range items {
		traits := Traits{At: item.At, ExpiresAt: item.ExpiresAt, ETag: item.ETag}
		shown[i] = Item{item.ID, item.Key, item.Content, item.Metadata, item.CreatedAt, item.UpdatedAt, traits}
	}
	return shown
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

// MessageOf describes a stored message.
func MessageOf(m client.StoredMessage) Message {
	said := Said{string(m.Role), m.Text, m.Message.Format, json.RawMessage(m.Message.JSON)}
	traits := Traits{At: m.At, ETag: m.ETag, Redacted: m.Message.Redacted}
	return Message{m.Ref.Index, m.Time, said, json.RawMessage(m.Message.Metadata), traits}
}

// Entry is a search hit or an entry of a View.
type Entry struct {
	Source string `json:"source,omitempty"`
	// Key is a memory's key or else its id, a message's index, or a ConfigMap's key.
	Key   string  `json:"key"`
	ID    string  `json:"id,omitempty"`
	Score float64 `json:"score,omitempty"`
	Said
	Metadata json.RawMessage `json:"metadata,omitempty"`
	Traits
	// Clipped marks an entry that the budget has cut down.
	Clipped bool `json:"clipped,omitempty"`
	// Erased marks an entry that was deleted, redacted or retracted after a Once View captured it.
	Erased bool `json:"erased,omitempty"`
}

// EntriesOf describes a capture's entries.
func EntriesOf(capture client.Capture) []Entry {
	shown := make([]Entry, len(capture.Entries))
	for i, e := range capture.Entries {
		m := cmp.Or(e.Message, &client.Message{})
		said := Said{string(e.Role), e.Content, m.Format, json.RawMessage(m.JSON)}
		traits := Traits{e.At, e.ExpiresAt, e.ETag, m.Redacted}
		shown[i] = Entry{e.Source, e.Key, e.MemoryID, e.Score, said, e.Metadata, traits, e.Clipped, e.Erased}
	}
	return shown
}

// Hits is the result of a search.
type Hits struct {
	Basis Basis   `json:"basis"`
	Hits  []Entry `json:"hits"`
}

// HitsOf describes what a search of one entity returns, or passes on its error.
func HitsOf(found client.Capture, err error) (Hits, error) {
	if err != nil {
		return Hits{}, err
	}
	source := found.Basis.Sources[0]
	hits := Hits{Basis{source.ID, source.Version}, EntriesOf(found)}
	for i := range hits.Hits {
		hits.Hits[i].Source = ""
	}
	return hits, nil
}
