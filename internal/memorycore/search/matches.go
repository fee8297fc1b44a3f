package search

import (
	"math"
	"slices"
	"strconv"

	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// BM25's parameters, at the values that are usual for short passages.
const (
	saturation   = 0.9 // k1
	lengthWeight = 0.4 // b
)

// Lookup is what one pass of a search asks of an Index.
type Lookup struct {
	// terms are sorted.
	terms []string
	// space, if set, asks for the sum of the vectors in it, and probe for the closeness of each text.
	space vector.Space
	probe *probe
}

// Matches is what an Index holds about one Lookup. It stays valid while the Index changes.
type Matches struct {
	// corpus describes the texts of that Index.
	corpus    corpus
	postings  map[string]postings
	documents []document
	lengths   []int32
	spell     func(key string) string
	// places is set for a conversation that has messages.
	places places
	// closeness goes by document number. It is nil without a probe.
	closeness  []float32
	unembedded int64
}

// corpus is what a score depends on besides its own text: how long texts are, how rare each term is, and what they
// mean on the whole. Scores that were made with the same corpus compare, whichever Index their texts are in.
type corpus struct {
	tally
	// holders counts, for each term of a Lookup, the texts that have it.
	holders map[string]int64
	vectors vector.Sum
}

func corpusOf(all []Matches) corpus {
	c := corpus{holders: map[string]int64{}}
	for _, m := range all {
		c.texts, c.terms = c.texts+m.corpus.texts, c.terms+m.corpus.terms
		c.vectors.Include(m.corpus.vectors)
		for term, count := range m.corpus.holders {
			c.holders[term] += count
		}
	}
	return c
}

// rarity is BM25's inverse document frequency.
func (c corpus) rarity(term string) float32 {
	holders := float64(c.holders[term])
	return float32(math.Log1p((float64(c.texts) - holders + 0.5) / (holders + 0.5)))
}

func (c corpus) meanLength() float32 { return float32(max(c.terms, 1)) / float32(max(c.texts, 1)) }

// frequency is the other factor of BM25, for a term that a text of some length has count times.
func frequency(count, length, meanLength float32) float32 {
	return (saturation + 1) * count / (count + saturation*(1-lengthWeight+lengthWeight*length/meanLength))
}

// Match makes a Lookup.
func (x *Index) Match(lookup Lookup) Matches {
	m := Matches{
		corpus: corpus{tally: x.live, holders: map[string]int64{}}, postings: map[string]postings{},
		documents: x.documents, lengths: slices.Clone(x.lengths), spell: x.options.Spell, places: x.places.numbered(),
	}
	for _, term := range lookup.terms {
		if p := x.postingsOf(term); p.count > 0 {
			m.postings[term], m.corpus.holders[term] = p, x.holders(p)
		}
	}
	if t := x.meanings.tables[lookup.space]; t != nil {
		m.corpus.vectors.Include(t.sum)
	}
	if lookup.probe != nil {
		m.closeness, m.unembedded = x.meanings.measure(lookup.probe, x.lengths)
	}
	return m
}

// holders counts the texts that have a term.
func (x *Index) holders(p postings) int64 {
	holders := int64(p.count)
	if x.removed.texts > 0 {
		for number := range p.all() {
			if x.lengths[number] == gone {
				holders--
			}
		}
	}
	return holders
}

// Bytes is about how much memory the Matches and their Ranking keep in use, if their Index is gone.
func (m Matches) Bytes() int64 {
	const perTerm, perDocument = 120, 96
	size := perTerm*len(m.postings) + perDocument*len(m.documents)
	for _, p := range m.postings {
		size += len(p.data)
	}
	return int64(size)
}

// key is that of a document as a hit has it.
func (m Matches) key(d document) string {
	switch {
	case len(m.places) > 0:
		return strconv.FormatInt(d.position, 10)
	case m.spell != nil:
		return m.spell(d.key)
	}
	return d.key
}

// score gives each document its BM25, as a part of a corpus that must include its own.
func (m Matches) score(terms []term, c corpus) *scores {
	s := &scores{Matches: m, words: make([]float32, len(m.documents)), found: make([]bool, len(m.documents))}
	meanLength := c.meanLength()
	for _, t := range terms {
		p, held := m.postings[t.text]
		if !held {
			continue
		}
		weight := t.weight * c.rarity(t.text)
		for number, count := range p.all() {
			if length := m.lengths[number]; length != gone {
				s.words[number] += weight * frequency(float32(count), float32(length), meanLength)
				s.found[number] = s.found[number] || t.finds
			}
		}
	}
	return s
}
