package search

import (
	"maps"
	"slices"
	"sort"
	"strings"
)

// maxPackedTerms keeps the unpacking that the next Put needs to about a millisecond.
const maxPackedTerms = 4096

// packedTerms holds an Index's terms and postings in three allocations. In a short conversation most terms occur once,
// and a map spends five times as much on each. A search across thousands of those needs them all in memory.
type packedTerms struct {
	// text is the terms in order, and data their postings, both with nothing in between.
	text    string
	data    []byte
	entries []packedTerm
}

// packedTerm says where a term ends in text, and its postings in data. Each starts where the one before ends.
type packedTerm struct{ textEnd, dataEnd, last, count uint32 }

const packedTermBytes = 16

// Pack makes a small Index take less memory until its next change. No answer depends on it.
func (x *Index) Pack() {
	if len(x.terms) == 0 || len(x.terms) > maxPackedTerms {
		return
	}
	sorted := slices.Sorted(maps.Keys(x.terms))
	packed := packedTerms{text: strings.Join(sorted, ""), entries: make([]packedTerm, len(sorted))}
	var textEnd int
	for i, term := range sorted {
		p := x.terms[term]
		textEnd, packed.data = textEnd+len(term), append(packed.data, p.data...)
		packed.entries[i] = packedTerm{uint32(textEnd), uint32(len(packed.data)), p.last, p.count}
		x.bytes -= int64(cap(p.data) - len(p.data))
	}
	packed.data = slices.Clone(packed.data) // without the room that append has left
	x.terms, x.packed = nil, packed
}

func (x *Index) unpack() {
	if x.terms != nil {
		return
	}
	x.terms = make(map[string]*postings, len(x.packed.entries))
	for i := range x.packed.entries {
		term, p := x.packed.at(i)
		x.terms[term] = &p
	}
	x.packed = packedTerms{}
}

// at returns postings that have no room to grow, so that adding to them overwrites no others.
func (t packedTerms) at(i int) (string, postings) {
	var before packedTerm
	if i > 0 {
		before = t.entries[i-1]
	}
	e := t.entries[i]
	return t.text[before.textEnd:e.textEnd], postings{t.data[before.dataEnd:e.dataEnd:e.dataEnd], e.last, e.count}
}

// postingsOf is empty for a term that no text has.
func (x *Index) postingsOf(term string) postings {
	if p := x.terms[term]; p != nil {
		return *p
	}
	i, found := sort.Find(len(x.packed.entries), func(i int) int {
		other, _ := x.packed.at(i)
		return strings.Compare(term, other)
	})
	if !found {
		return postings{}
	}
	_, p := x.packed.at(i)
	return p
}
