package search

import (
	"slices"
	"sort"
)

// places numbers the messages of a conversation 0, 1, 2 and so on, although retractions leave gaps in their positions.
// Scores are kept by place, so a gap takes no memory, and the messages on either side of it are neighbours.
type places []run

// run is the positions from start and below end. Runs are in order, and do not touch.
type run struct {
	start, end int64
	// place is that of start. Only numbered sets it.
	place int
}

// find returns the first run that ends after position.
func (p places) find(position int64) int {
	return sort.Search(len(p), func(i int) bool { return p[i].end > position })
}

// with adds a position that p does not have.
func (p places) with(position int64) places {
	i := p.find(position)
	joinsBefore, joinsAfter := i > 0 && p[i-1].end == position, i < len(p) && p[i].start == position+1
	switch {
	case joinsBefore && joinsAfter:
		p[i-1].end = p[i].end
		return slices.Delete(p, i, i+1)
	case joinsBefore:
		p[i-1].end++
	case joinsAfter:
		p[i].start--
	default:
		return slices.Insert(p, i, run{start: position, end: position + 1})
	}
	return p
}

// without removes a position that p has.
func (p places) without(position int64) places {
	i := p.find(position)
	halves := []run{{start: p[i].start, end: position}, {start: position + 1, end: p[i].end}}
	return slices.Replace(p, i, i+1, slices.DeleteFunc(halves, func(r run) bool { return r.start == r.end })...)
}

// numbered returns a copy that can answer placeOf and positionAt.
func (p places) numbered() places {
	p = slices.Clone(p)
	for i := 1; i < len(p); i++ {
		p[i].place = p[i-1].place + int(p[i-1].end-p[i-1].start)
	}
	return p
}

func (p places) placeOf(position int64) int {
	r := p[p.find(position)]
	return r.place + int(position-r.start)
}

func (p places) positionAt(place int) int64 {
	r := p[sort.Search(len(p), func(i int) bool { return p[i].place > place })-1]
	return r.start + int64(place-r.place)
}
