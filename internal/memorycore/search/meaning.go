package search

import (
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// Meaning is a query as an embedder gave it.
type Meaning struct {
	Model  vector.Digest
	Vector vector.Vector
	// Floor is the cosine below which a text has nothing to do with the query.
	Floor float32
}

func (m *Meaning) space() vector.Space {
	return vector.Space{Model: m.Model, Dimensions: m.Vector.Dimensions()}
}

const (
	// fewestForMean is how many vectors it takes to tell what is usual among them.
	fewestForMean = 32
	// commonPart is how much of their mean is taken off a query. What all texts share, such as their user's name,
	// says little about which of them is wanted.
	commonPart = 0.5
	// belowUsual scales the closeness of a text that passes the Floor and is no closer than most. It is still a hit.
	belowUsual = 0.001
	// unembedded stands in for the closeness of a text that has no embedding in the query's Space.
	unembedded = -1
)

// probe measures how close texts are to a Meaning. Models differ widely in their cosines, so it goes by how far
// a text stands out from the others.
type probe struct {
	*Meaning
	// distinct is the query less its commonPart, and usual the mean cosine with that. With too few texts to tell,
	// they are the query and its Floor.
	distinct vector.Vector
	usual    float32
}

func newProbe(m *Meaning, all vector.Sum) *probe {
	p := &probe{m, m.Vector, m.Floor}
	if all.Count >= fewestForMean {
		p.distinct, p.usual = all.Away(m.Vector, commonPart)
	}
	return p
}

// closeness goes by a vector's cosines with the query and with its distinct part. It is 0 below the Floor.
func (p *probe) closeness(plain, distinct float32) float32 {
	if plain <= p.Floor {
		return 0
	}
	return max(distinct-p.usual, belowUsual*(plain-p.Floor))
}

func (p *probe) closenessOf(v vector.Vector) float32 {
	return p.closeness(p.Vector.Cosine(v), p.distinct.Cosine(v))
}

func (p *probe) closenessOfRows(t *vector.Table) []float32 {
	closeness := make([]float32, 0, t.Len())
	for plain, distinct := range t.Cosines(p.Vector, p.distinct) {
		for i := range plain {
			closeness = append(closeness, p.closeness(plain[i], distinct[i]))
		}
	}
	return closeness
}
