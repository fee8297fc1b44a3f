package display

import (
	"cmp"
	"encoding/json"
	"math"

	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/shape"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// BasisOf leaves out the resourceVersion, which moves without a change of content.
func BasisOf(b client.Basis) shape.Basis { return shape.Basis{ID: b.ID, Sequence: b.Sequence} }

// ItemsOf never returns nil, so that no items print as [].
func ItemsOf(items ...client.Item[json.RawMessage]) []shape.Item {
	shown := make([]shape.Item, len(items))
	for i, item := range items {
		shown[i] = shape.Item{
			ID: item.ID, Key: item.Key, Content: item.Content, Metadata: item.Metadata,
			CreatedAt: item.CreatedAt, UpdatedAt: item.UpdatedAt,
			Traits: shape.Traits{At: item.At, ExpiresAt: item.ExpiresAt, ETag: item.ETag},
		}
	}
	return shown
}

// MessageOf describes a stored message.
func MessageOf(m client.StoredMessage) shape.Message {
	return shape.Message{
		Index: m.Ref.Index, Time: m.Time, Said: saidOf(m.Role, m.Text, m.Message),
		Metadata: json.RawMessage(m.Message.Metadata),
		Traits:   shape.Traits{At: m.At, ETag: m.ETag, Redacted: m.Message.Redacted},
	}
}

func saidOf(role client.Role, text string, m client.Message) shape.Said {
	return shape.Said{Role: string(role), Content: text, Format: m.Format, Message: json.RawMessage(m.JSON)}
}

// EntriesOf describes a capture's entries.
func EntriesOf(capture client.Capture) []shape.Entry {
	shown := make([]shape.Entry, len(capture.Entries))
	for i, e := range capture.Entries {
		m := *cmp.Or(e.Message, &client.Message{})
		shown[i] = shape.Entry{
			Source: e.Source, Key: e.Key, ID: e.MemoryID, Score: e.Score, Said: saidOf(e.Role, e.Content, m),
			Metadata: e.Metadata, Clipped: e.Clipped, Erased: e.Erased,
			WordScore: e.WordScore, MeaningScore: e.MeaningScore,
			Traits: shape.Traits{At: e.At, ExpiresAt: e.ExpiresAt, ETag: e.ETag, Redacted: m.Redacted},
		}
	}
	return shown
}

// CaptureOf describes a capture. It counts the tokens of one that had no budget to count them, which can take seconds.
// So it calls pace before each entry, which may wait, and whose error ends the work.
func CaptureOf(capture client.Capture, pace func() error) (shape.Capture, error) {
	shown := shape.Capture{Basis: capture.Basis, Entries: EntriesOf(capture), Tokens: capture.Tokens}
	shown.Dropped, shown.WordsOnly = capture.Dropped, capture.WordsOnly
	for _, e := range capture.Entries {
		if capture.Tokens > 0 || e.Erased {
			continue
		}
		if err := pace(); err != nil {
			return shown, err
		}
		m := cmp.Or(e.Message, &client.Message{Content: e.Content})
		shown.Tokens += int64(render.Tokens(*m, math.MaxInt))
	}
	return shown, nil
}

// HitsOf describes what a search of one entity returns, or passes on its error.
func HitsOf(found client.Capture, err error) (shape.Hits, error) {
	if err != nil {
		return shape.Hits{}, err
	}
	source := found.Basis.Sources[0]
	hits := shape.Hits{Basis: shape.Basis{ID: source.ID, Sequence: source.Version}, Hits: EntriesOf(found)}
	hits.WordsOnly = found.WordsOnly
	for i := range hits.Hits {
		hits.Hits[i].Source = ""
	}
	return hits, nil
}

// NamedHitsOf is HitsOf for a search of many entities.
func NamedHitsOf(found client.Capture, err error) (shape.NamedHits, error) {
	hits := []shape.NamedHit{}
	for _, e := range EntriesOf(found) {
		source, _ := view.SourceBasis(found.Basis, e.Source)
		e.Source = ""
		basis := shape.Basis{ID: source.ID, Sequence: source.Version}
		hits = append(hits, shape.NamedHit{Name: source.Name, Basis: basis, Entry: e})
	}
	return shape.NamedHits{Hits: hits, WordsOnly: found.WordsOnly}, err
}
