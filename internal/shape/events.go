package shape

import (
	"encoding/json"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Event is a baseline or a commit, of either kind of entity.
type Event struct {
	Basis    Basis           `json:"basis"`
	Baseline bool            `json:"baseline,omitempty"`
	Gap      bool            `json:"gap,omitempty"`
	Time     time.Time       `json:"time,omitzero"`
	User     string          `json:"user,omitempty"`
	Origin   v1alpha1.Origin `json:"origin,omitzero"`

	Items   []Item   `json:"items,omitzero"`
	Changes []Change `json:"changes,omitempty"`

	Range         *v1alpha1.Range `json:"range,omitempty"`
	StartsSegment bool            `json:"startsSegment,omitempty"`
	Messages      []Message       `json:"messages,omitempty"`
	Redacted      []Message       `json:"redacted,omitempty"`
	Retracted     *v1alpha1.Range `json:"retracted,omitempty"`
}

// Change is what a commit did to one memory.
type Change struct {
	Action   v1alpha1.Action `json:"action"`
	ID       string          `json:"id"`
	Key      string          `json:"key,omitempty"`
	Content  string          `json:"content,omitempty"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Erased   bool            `json:"erased,omitempty"`
	// Partial marks a value that comes from a Record, and so may lack metadata. A later change has replaced it.
	Partial bool `json:"partial,omitempty"`
	// Omitted marks a value that no Record holds, because its write was too large for etcd.
	Omitted bool `json:"omitted,omitempty"`
	// At is set if the writer gave it.
	At        time.Time `json:"at,omitzero"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Previous is the value before an update, if an earlier Record still shows it.
	Previous *value.Value `json:"previous,omitempty"`
}
