package search

import (
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// meanings holds the embeddings of an Index. They come and go apart from their texts, and often later.
type meanings struct {
	byKey map[string]*vector.Embedding
	// sums adds up the parts of all those in each Space.
	sums map[vector.Space]*vector.Sum
	// documents goes by document number. An Index for one Lookup keeps the closeness in its place.
	documents []meaning
	closeness []float32
	// unembedded counts the texts that such an Index had no embedding for.
	unembedded int64
	bytes      int64
}

// meaning is a text's digest, and the embedding under its key, which may be outdated or nil.
type meaning struct {
	text      vector.Digest
	embedding *vector.Embedding
}

// What an embedding, each of its parts and a document's meaning take besides the vectors.
const embeddingBytes, partBytes, meaningBytes = 96, 32, 18

func (m *meanings) size() int64 {
	size := m.bytes + int64(meaningBytes*len(m.documents)+4*cap(m.closeness))
	for space := range m.sums {
		size += 8 * int64(space.Dimensions)
	}
	return size
}

// Embeddings is the number of embeddings.
func (x *Index) Embeddings() int64 { return int64(len(x.meanings.byKey)) }

// PutEmbedding sets the embedding under a key, or with nil removes it.
func (x *Index) PutEmbedding(key string, e *vector.Embedding) {
	m := &x.meanings
	if m.byKey == nil {
		m.byKey, m.sums = map[string]*vector.Embedding{}, map[vector.Space]*vector.Sum{}
	}
	if old := m.take(key); old != nil {
		m.sum(old, -1)
	}
	if e != nil {
		m.byKey[key] = e
		m.bytes += bytesOf(e)
		m.sum(e, 1)
	}
	if number, found := x.numbers[key]; found {
		m.documents[number].embedding = e
	}
}

// take removes the embedding under a key, and leaves it in the sums.
func (m *meanings) take(key string) *vector.Embedding {
	e := m.byKey[key]
	if e != nil {
		delete(m.byKey, key)
		m.bytes -= bytesOf(e)
	}
	return e
}

func bytesOf(e *vector.Embedding) int64 {
	return int64(embeddingBytes + len(e.Parts)*(partBytes+e.Space().Dimensions))
}

func (m *meanings) sum(e *vector.Embedding, times int64) {
	space := e.Space()
	if m.sums[space] == nil {
		m.sums[space] = new(vector.Sum)
	}
	for _, part := range e.Parts {
		m.sums[space].Add(part, times)
	}
	if m.sums[space].Count == 0 {
		delete(m.sums, space)
	}
}

// add takes in the text that is about to get the next document number. It reports whether it must get one:
// because its words make it needed, or because it is close to what the only Lookup is for.
func (m *meanings) add(t Text, only *Lookup, needed bool) bool {
	text := vector.DigestOf(t.Content)
	if only == nil {
		m.documents = append(m.documents, meaning{text, m.byKey[t.Key]})
		return true
	}
	embedding := m.take(t.Key)
	if only.probe == nil {
		return needed
	}
	closeness := only.probe.closeness(meaning{text, embedding})
	if closeness == unembedded {
		m.unembedded++
	}
	if needed = needed || closeness > 0; needed {
		m.closeness = append(m.closeness, closeness)
	}
	return needed
}

// measure returns the closeness of each document that is not gone, and how many texts have no embedding.
func (m *meanings) measure(p *probe, lengths []int32) (closeness []float32, missing int64) {
	if m.documents == nil {
		return m.closeness, m.unembedded
	}
	closeness = make([]float32, len(m.documents))
	for number, document := range m.documents {
		if lengths[number] != gone {
			closeness[number] = p.closeness(document)
		}
		if closeness[number] == unembedded {
			missing++
		}
	}
	return closeness, missing
}

// compacted leaves out the documents that are gone.
func (m *meanings) compacted(lengths []int32) meanings {
	next := *m
	next.documents = nil
	for number, document := range m.documents {
		if lengths[number] != gone {
			next.documents = append(next.documents, document)
		}
	}
	return next
}
