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
	// distinct is the query less its commonPart, and usual the mean cosine with that. With few texts both are zero.
	distinct vector.Vector
	usual    float32
}

func newProbe(m *Meaning, all vector.Sum) *probe {
	p := &probe{Meaning: m}
	if all.Count >= fewestForMean {
		p.distinct, p.usual = all.Away(m.Vector, commonPart)
	}
	return p
}

// closeness is above 0 only for a vector that passes the Floor.
func (p *probe) closeness(v vector.Vector) float32 {
	closeness := p.Vector.Cosine(v) - p.Floor
	if closeness > 0 && p.distinct.Dimensions() > 0 {
		return max(p.distinct.Cosine(v)-p.usual, belowUsual*closeness)
	}
	return closeness
}
