package search

import (
	"math"
	"slices"
)

// BM25's parameters, at the values that are usual for short passages.
const (
	saturation   = 0.9 // k1
	lengthWeight = 0.4 // b
)

// neighbourShares are the parts of its score that a message passes to those one and two places away.
// An answer often has none of the words of the question before it.
var neighbourShares = [...]float32{0.4, 0.2}

// Terms are the words of a query as an Index knows them.
type Terms []string

// ParseQuery returns the Terms of a query, which is plain text.
func ParseQuery(query string) Terms { return slices.Compact(terms(query)) }

// Matches is what an Index holds about one query. It stays valid while the Index changes.
type Matches struct {
	// Corpus describes the texts of that Index.
	Corpus Corpus
	// postings has an element for each term of the query.
	postings  []postings
	documents []document
	lengths   []int32
	// places is set for a conversation that has messages.
	places places
}

// Corpus is what a score depends on besides its own text: how long texts are, and how rare each term is.
// Scores that were made with the same Corpus compare, whichever Index their texts are in.
type Corpus struct {
	tally
	// holders counts, for each term of the query, the texts that have it.
	holders []int64
}

// Add takes in other texts, which were matched with the same query.
func (c *Corpus) Add(other Corpus) {
	c.texts, c.terms = c.texts+other.texts, c.terms+other.terms
	if c.holders == nil {
		c.holders = make([]int64, len(other.holders))
	}
	for i, count := range other.holders {
		c.holders[i] += count
	}
}

// Match looks up the terms of a query.
func (x *Index) Match(query Terms) Matches {
	m := Matches{documents: x.documents, lengths: slices.Clone(x.lengths), places: x.places.numbered()}
	m.Corpus.tally = x.live
	for _, term := range query {
		p := x.postingsOf(term)
		m.postings, m.Corpus.holders = append(m.postings, p), append(m.Corpus.holders, x.holders(p))
	}
	return m
}

// Rank scores every text against a query, which is plain text. The Ranking stays valid while the Index changes.
func (x *Index) Rank(query string) Ranking {
	m := x.Match(ParseQuery(query))
	return m.Rank(m.Corpus)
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

// Bytes is about how much memory the Matches keep in use, if their Index is gone.
func (m Matches) Bytes() int64 {
	const perTerm, perDocument = 40, 80
	size := perTerm*len(m.postings) + perDocument*len(m.documents)
	for _, p := range m.postings {
		size += len(p.data)
	}
	return int64(size)
}

// Rank scores the texts as a part of a corpus, which must include their own.
func (m Matches) Rank(corpus Corpus) Ranking {
	scores := make([]float32, len(m.documents))
	perTerm := float32(saturation * lengthWeight * float64(corpus.texts) / float64(max(corpus.terms, 1)))
	for i, p := range m.postings {
		holders := float64(corpus.holders[i])
		weight := float32((saturation + 1) * math.Log1p((float64(corpus.texts)-holders+0.5)/(holders+0.5)))
		for number, count := range p.all() {
			if length := m.lengths[number]; length != gone {
				n := float32(count)
				scores[number] += weight * n / (n + saturation*(1-lengthWeight) + perTerm*float32(length))
			}
		}
	}
	if len(m.places) == 0 {
		return Ranking{scores: scores, documents: m.documents}
	}
	r := Ranking{own: make([]float32, m.Corpus.texts), scores: make([]float32, m.Corpus.texts), places: m.places}
	for number, score := range scores {
		if score > 0 {
			r.own[r.places.placeOf(m.documents[number].position)] = score
		}
	}
	for at := range r.scores {
		r.scores[at] = withNeighbours(r.own, at)
	}
	return r
}

func withNeighbours(own []float32, at int) float32 {
	score := own[at]
	for i, share := range neighbourShares {
		if before := at - i - 1; before >= 0 {
			score += share * own[before]
		}
		if after := at + i + 1; after < len(own) {
			score += share * own[after]
		}
	}
	return score
}
