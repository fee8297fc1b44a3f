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

// Rank scores every text against a query, which is plain text. The Ranking stays valid while the Index changes.
func (x *Index) Rank(query string) Ranking {
	scores := make([]float32, len(x.documents))
	perTerm := float32(saturation * lengthWeight * float64(x.live.texts) / float64(max(x.live.terms, 1)))
	for _, term := range slices.Compact(terms(query)) {
		p := x.terms[term]
		if p == nil {
			continue
		}
		holders := float64(x.holders(p))
		weight := float32((saturation + 1) * math.Log1p((float64(x.live.texts)-holders+0.5)/(holders+0.5)))
		for number, count := range p.all() {
			if length := x.lengths[number]; length != gone {
				n := float32(count)
				scores[number] += weight * n / (n + saturation*(1-lengthWeight) + perTerm*float32(length))
			}
		}
	}
	if !x.conversation {
		return Ranking{scores: scores, documents: x.documents}
	}
	r := Ranking{own: make([]float32, x.live.texts), scores: make([]float32, x.live.texts)}
	for number, score := range scores {
		if score > 0 {
			r.own[x.documents[number].position] = score
		}
	}
	for at := range r.scores {
		r.scores[at] = withNeighbours(r.own, at)
	}
	return r
}

// holders counts the texts that have a term.
func (x *Index) holders(p *postings) uint32 {
	holders := p.count
	if x.removed.texts > 0 {
		for number := range p.all() {
			if x.lengths[number] == gone {
				holders--
			}
		}
	}
	return holders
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
