package search

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strings"
)

// Options say what an Index is for.
type Options struct {
	// Conversation makes each text gain from the texts around it. A hit's key is then its position in decimal.
	Conversation bool
	Language     Language
	// Embeddings says that the Index is given those too.
	Embeddings bool
	// Only, if set, is the one Lookup that will be made. The Index then keeps just what that needs, and gives the same
	// answer. No key may be removed or put twice, and a text's embedding must come right before it.
	Only *Lookup
	// Spell, if set, gives the key of a hit for the shorter one that its text was put with. Both must sort alike.
	Spell func(key string) string
}

// Index is an inverted index of texts. Match may run beside another Match, but not beside a change.
type Index struct {
	options Options
	// places is kept only for a conversation.
	places places

	// terms is nil while the Index is packed.
	terms   map[string]*postings
	packed  packedTerms
	numbers map[string]uint32
	// A document's number is its place in these two. Matches share the slice documents, so its elements never change.
	documents []document
	lengths   []int32
	// meanings is used only with Embeddings.
	meanings meanings

	// live counts the texts that are held, and removed those that the postings still mention.
	live, removed tally
	// bytes is what terms, postings and keys take.
	bytes int64
}

type document struct {
	key      string
	position int64
	// when is the time that its age counts from, in seconds since 1970.
	when uint32
	// asks marks a question.
	asks bool
}

func documentOf(t Text) document {
	// What is yet to happen is only as recent as its write, or one appointment would make all else look old.
	when := min(max(min(t.At.Unix(), t.Written.Unix()), 0), math.MaxUint32)
	return document{t.Key, t.Position, uint32(when), strings.ContainsAny(t.Content, "?？؟")}
}

type tally struct{ texts, terms int64 }

// gone is the length of a removed document.
const gone = -1

// What a term, a document and its entry in numbers take besides their text, with the slack of maps and slices.
const (
	termBytes     = 88
	documentBytes = 44
	numberBytes   = 40
	runBytes      = 48
)

// New returns an empty Index.
func New(options Options) *Index {
	return &Index{options: options, terms: map[string]*postings{}, numbers: map[string]uint32{}}
}

// Len is the number of texts.
func (x *Index) Len() int64 { return x.live.texts }

// Bytes is about how much memory the Index holds.
func (x *Index) Bytes() int64 {
	return x.bytes + x.meanings.size() + int64(termBytes*len(x.terms)+documentBytes*len(x.documents)+
		numberBytes*len(x.numbers)+runBytes*len(x.places)+packedTermBytes*len(x.packed.entries))
}

// Put adds a text, or replaces the one with its key.
func (x *Index) Put(t Text) {
	x.Remove(t.Key)
	x.unpack()
	found := x.options.Language.terms(t.Content)
	length := len(found)
	x.live.texts++
	x.live.terms += int64(length)
	if x.options.Conversation {
		x.places = x.places.with(t.Position)
	}
	if year, within := dateOf(t.At).terms(); year != "" {
		found = append(append(found, year), within...)
	}
	only := x.options.Only
	if only != nil {
		found = slices.DeleteFunc(found, func(term string) bool {
			_, asked := slices.BinarySearch(only.terms, term)
			return !asked
		})
	}
	needed := only == nil || len(found) > 0
	if x.options.Embeddings {
		needed = x.meanings.add(t, only, needed)
	}
	if !needed {
		return
	}
	number := x.addDocument(documentOf(t), int32(length))
	for len(found) > 0 {
		count := 1
		for count < len(found) && found[count] == found[0] {
			count++
		}
		x.post(found[0], number, uint32(count))
		found = found[count:]
	}
}

func (x *Index) addDocument(d document, length int32) uint32 {
	number := uint32(len(x.documents))
	x.documents, x.lengths = append(x.documents, d), append(x.lengths, length)
	if x.options.Only == nil {
		x.numbers[d.key] = number
	}
	x.bytes += int64(len(d.key))
	return number
}

func (x *Index) post(term string, number, count uint32) {
	p := x.terms[term]
	if p == nil {
		p = &postings{}
		x.terms[term] = p
		x.bytes += int64(len(term))
	}
	before := cap(p.data)
	p.add(number, count)
	x.bytes += int64(cap(p.data) - before)
}

// Remove takes out the text with this key, if there is one.
func (x *Index) Remove(key string) {
	number, found := x.numbers[key]
	if !found {
		return
	}
	length := int64(x.lengths[number])
	x.live = tally{x.live.texts - 1, x.live.terms - length}
	x.removed = tally{x.removed.texts + 1, x.removed.terms + length}
	x.lengths[number] = gone
	if x.options.Conversation {
		x.places = x.places.without(x.documents[number].position)
	}
	delete(x.numbers, key)
	if 2*x.removed.texts > x.live.texts || 2*x.removed.terms > x.live.terms {
		x.compact()
	}
}

// compact renumbers the documents without the removed ones.
func (x *Index) compact() {
	x.unpack()
	old := *x
	*x = *New(old.options)
	x.live, x.places, x.meanings = old.live, old.places, old.meanings.compacted(old.lengths)
	renumbered := make([]uint32, len(old.documents))
	for number, length := range old.lengths {
		if length != gone {
			renumbered[number] = x.addDocument(old.documents[number], length)
		}
	}
	for term, p := range old.terms {
		for number, count := range p.all() {
			if old.lengths[number] != gone {
				x.post(term, renumbered[number], count)
			}
		}
	}
}

// postings lists the documents that have a term, by rising number, usually in one or two bytes each. A document is a
// varint of its distance from the one before, shifted left. If its lowest bit is set, a count other than 1 follows.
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
func (p postings) all() iter.Seq2[uint32, uint32] {
	return func(yield func(number, count uint32) bool) {
		var number uint32
		for data := p.data; len(data) > 0; {
			gap, size := binary.Uvarint(data)
			count := uint64(1)
			data = data[size:]
			if gap&1 != 0 {
				count, size = binary.Uvarint(data)
				data = data[size:]
			}
			if number += uint32(gap >> 1); !yield(number, uint32(count)) {
				return
			}
		}
	}
}
