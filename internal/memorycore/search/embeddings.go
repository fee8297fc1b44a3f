package search

import (
	"maps"
	"slices"

	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// meanings holds the embeddings of an Index. They come and go apart from their texts, and often later.
type meanings struct {
	byKey  map[string]rows
	tables map[vector.Space]*table
	// used counts the rows that byKey refers to, and unused the other rows of the tables.
	used, unused int
	// documents goes by document number.
	documents []meaning

	// An Index for one Lookup keeps only the last embedding, the closeness of each document, and how many texts
	// had no embedding.
	last       *vector.Embedding
	closeness  []float32
	unembedded int64
}

// table has the vectors of one Space.
type table struct {
	vector.Table
	// sum leaves out the unused rows.
	sum vector.Sum
}

// rows is where the parts of an embedding are, and the digest of the text that it stands for.
type rows struct {
	text       vector.Digest
	table      *table
	start, end int32
}

// meaning is a text's digest, and the embedding under its key, which may be outdated or zero.
type meaning struct {
	text      vector.Digest
	embedding rows
}

// What an entry of byKey and a document's meaning take, with the slack of maps and slices.
const rowsBytes, meaningBytes = 64, 36

func (m *meanings) size() int64 {
	size := int64(rowsBytes*len(m.byKey) + meaningBytes*len(m.documents) + 4*cap(m.closeness))
	for space, t := range m.tables {
		size += t.Bytes() + 8*int64(space.Dimensions)
	}
	return size
}

// Embeddings is the number of embeddings.
func (x *Index) Embeddings() int64 { return int64(len(x.meanings.byKey)) }

// PutEmbedding sets the embedding under a key, or with nil removes it.
func (x *Index) PutEmbedding(key string, e *vector.Embedding) {
	m := &x.meanings
	if x.options.Only != nil {
		if m.last = e; e != nil {
			m.tableOf(e.Space()).count(e.Parts, 1)
		}
		return
	}
	if old, found := m.byKey[key]; found {
		parts := old.partsIn(old.table.Table)
		old.table.count(parts, -1)
		m.used, m.unused = m.used-len(parts), m.unused+len(parts)
	}
	var stored rows
	if e != nil {
		t := m.tableOf(e.Space())
		t.count(e.Parts, 1)
		stored, m.used = t.store(e.Text, e.Parts), m.used+len(e.Parts)
	}
	x.setRows(key, stored)
	if 4*m.unused > m.used {
		x.compactTables()
	}
}

func (x *Index) setRows(key string, r rows) {
	if r.table == nil {
		delete(x.meanings.byKey, key)
	} else {
		x.meanings.byKey[key] = r
	}
	if number, found := x.numbers[key]; found {
		x.meanings.documents[number].embedding = r
	}
}

// compactTables drops the unused rows. It goes by key, which is about the order in which a search reads them.
func (x *Index) compactTables() {
	m := &x.meanings
	old := map[*table]vector.Table{}
	for _, t := range m.tables {
		old[t], t.Table = t.Table, vector.Table{}
	}
	for _, key := range slices.Sorted(maps.Keys(m.byKey)) {
		r := m.byKey[key]
		x.setRows(key, r.table.store(r.text, r.partsIn(old[r.table])))
	}
	maps.DeleteFunc(m.tables, func(_ vector.Space, t *table) bool { return t.Len() == 0 })
	m.unused = 0
}

func (m *meanings) tableOf(space vector.Space) *table {
	if m.tables == nil {
		m.byKey, m.tables = map[string]rows{}, map[vector.Space]*table{}
	}
	if m.tables[space] == nil {
		m.tables[space] = new(table)
	}
	return m.tables[space]
}

func (t *table) count(parts []vector.Vector, times int64) {
	for _, part := range parts {
		t.sum.Add(part, times)
	}
}

func (t *table) store(text vector.Digest, parts []vector.Vector) rows {
	start := t.Len()
	for _, part := range parts {
		t.Append(part)
	}
	return rows{text, t, int32(start), int32(t.Len())}
}

func (r rows) partsIn(t vector.Table) (parts []vector.Vector) {
	for row := r.start; row < r.end; row++ {
		parts = append(parts, t.At(int(row)))
	}
	return parts
}

// add takes in the text that is about to get the next document number. It reports whether it must get one:
// because its words make it needed, or because it is close to what the only Lookup is for.
func (m *meanings) add(t Text, only *Lookup, needed bool) bool {
	text := vector.DigestOf(t.Content)
	if only == nil {
		m.documents = append(m.documents, meaning{text, m.byKey[t.Key]})
		return true
	}
	embedding := m.last
	if m.last = nil; only.probe == nil {
		return needed
	}
	var closeness float32
	switch {
	case text == 0:
	case embedding.IsOf(text, only.probe.space()):
		for _, part := range embedding.Parts {
			closeness = max(closeness, only.probe.closenessOf(part))
		}
	default:
		closeness = unembedded
		m.unembedded++
	}
	if needed = needed || closeness > 0; needed {
		m.closeness = append(m.closeness, closeness)
	}
	return needed
}

// measure returns, for each document that is not gone, the closeness of its closest part. It also counts the texts
// that have no embedding.
func (m *meanings) measure(p *probe, lengths []int32) (closeness []float32, missing int64) {
	if m.documents == nil {
		return m.closeness, m.unembedded
	}
	closeness, t := make([]float32, len(m.documents)), m.tables[p.space()]
	var byRow []float32
	if t != nil {
		byRow = p.closenessOfRows(&t.Table)
	}
	for number := range m.documents {
		switch d := &m.documents[number]; {
		case lengths[number] == gone || d.text == 0:
		case d.embedding.text == d.text && d.embedding.table == t:
			closeness[number] = slices.Max(byRow[d.embedding.start:d.embedding.end])
		default:
			closeness[number] = unembedded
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
