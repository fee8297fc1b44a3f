package vector

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Prefix goes before the archive key of an item or a message to make the key of its Embedding.
const Prefix = "v/"

// All is the keys of all Embeddings.
var All = journal.Span{From: Prefix, To: Prefix + "~"}

// maxStoredBytes bounds the parts of one Embedding, so that its Page fits in etcd whatever the model.
const maxStoredBytes = 768 << 10

// Digest identifies a text or a model. That of a blank text, which gets no vector, is 0.
type Digest uint64

// DigestOf returns the Digest of a text.
func DigestOf(text string) Digest {
	if strings.TrimSpace(text) == "" {
		return 0
	}
	sum := sha256.Sum256([]byte(text))
	return Digest(binary.BigEndian.Uint64(sum[:]))
}

// String is the Digest as state.vectors and Pages hold it.
func (d Digest) String() string { return strconv.FormatUint(uint64(d), 10) }

// Space is the Vectors that compare with each other. A server may put another model behind the same name,
// which often shows in the number of dimensions.
type Space struct {
	Model      Digest
	Dimensions int
}

// Embedding is the Vectors of the parts of one text. It has at least one, and all have the same length.
type Embedding struct {
	Model, Text Digest
	Parts       []Vector
}

// Space is that of the parts.
func (e *Embedding) Space() Space { return Space{e.Model, e.Parts[0].Dimensions()} }

// IsOf reports whether e, which may be nil, stands for a text in a Space. One that an update or another model has
// outdated stays in the archive until it is replaced, and this keeps it from being used.
func (e *Embedding) IsOf(text Digest, space Space) bool {
	return e != nil && e.Text == text && e.Space() == space
}

// line is an Embedding as a Page stores it, with each part in base64.
type line struct {
	Model Digest   `json:"model,string"`
	Text  Digest   `json:"text,string"`
	Parts [][]byte `json:"parts"`
}

// Entry is the Embedding as the archive holds it, for the item or message with an archive key.
func (e *Embedding) Entry(key string) journal.Entry {
	stored := line{Model: e.Model, Text: e.Text}
	for _, part := range e.Parts[:min(len(e.Parts), maxStoredBytes/e.Parts[0].Dimensions())] {
		stored.Parts = append(stored.Parts, convert[byte](part.values))
	}
	return journal.Entry{Key: Prefix + key, Value: value.Marshal(stored)}
}

// Parse is the inverse of Entry. It returns nil for a removal, and for an entry that makes no sense:
// that text is then simply embedded again.
func Parse(entry journal.Entry) *Embedding {
	var stored line
	if json.Unmarshal([]byte(entry.Value), &stored) != nil || len(stored.Parts) == 0 {
		return nil
	}
	e := &Embedding{Model: stored.Model, Text: stored.Text, Parts: make([]Vector, len(stored.Parts))}
	for i, part := range stored.Parts {
		var ok bool
		if e.Parts[i], ok = vectorOf(convert[int8](part)); !ok || len(part) != len(stored.Parts[0]) {
			return nil
		}
	}
	return e
}

func convert[To, From byte | int8](from []From) []To {
	to := make([]To, len(from))
	for i, value := range from {
		to[i] = To(value)
	}
	return to
}

// Erasures returns the updates that remove the Embeddings of the texts that some updates delete or redact.
func Erasures(updates []journal.Entry) (erasures []journal.Entry) {
	for _, update := range updates {
		isText := strings.HasPrefix(update.Key, memories.ItemPrefix) ||
			strings.HasPrefix(update.Key, transcript.MessagePrefix)
		if isText && update.Erase {
			erasures = append(erasures, journal.Entry{Key: Prefix + update.Key, Erase: true})
		}
	}
	return erasures
}

// Spans returns the keys of the Embeddings of the texts in some spans.
func Spans(texts []journal.Span) (spans []journal.Span) {
	for _, span := range texts {
		spans = append(spans, journal.Span{From: Prefix + span.From, To: Prefix + span.To})
	}
	return spans
}
