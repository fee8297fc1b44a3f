package search

import (
	"encoding/binary"
	"iter"
)

// postings lists the documents that have a term, by rising number. Each is a varint of its distance from
// the one before, whose lowest bit says that a count other than 1 follows: usually one or two bytes in all.
type postings struct {
	data        []byte
	last, count uint32
}

func (p *postings) add(number, count uint32) {
	gap := uint64(number-p.last) << 1
	if count == 1 {
		p.data = binary.AppendUvarint(p.data, gap)
	} else {
		p.data = binary.AppendUvarint(binary.AppendUvarint(p.data, gap|1), uint64(count))
	}
	p.last = number
	p.count++
}

// all yields each document's number, and how often it has the term.
func (p *postings) all() iter.Seq2[uint32, uint32] {
	return func(yield func(number, count uint32) bool) {
		var number uint32
		for data := p.data; len(data) > 0; {
			gap, size := binary.Uvarint(data)
			count := uint64(1)
			if data = data[size:]; gap&1 != 0 {
				count, size = binary.Uvarint(data)
				data = data[size:]
			}
			if number += uint32(gap >> 1); !yield(number, uint32(count)) {
				return
			}
		}
	}
}
