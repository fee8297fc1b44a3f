package chaos

import (
	"fmt"
	"hash/fnv"
	"strings"

	"github.com/anishathalye/porcupine"
)

const (
	// keyCount is small, so that writers collide.
	keyCount = 5
	// closingKey is left to the run's last writes.
	closingKey = keyCount
)

// entities are the names of the run's Memories, and last of its Transcript.
var entities = []string{"notes", "facts", "chat"}

func isTranscript(entity int) bool { return entity == len(entities)-1 }

type verb string

const (
	// add creates items without keys, or appends messages.
	add    verb = "add"
	create verb = "create"
	update verb = "update"
	remove verb = "delete"
	// get reads the item with a key, or the last message.
	get  verb = "get"
	scan verb = "scan"
	// lookUp reads the receipt of the fixed write with the call's ID.
	lookUp verb = "receipt"
)

// A call is what a client asks. Every attempt at a fixed write has the same one.
type call struct {
	// ID is in the text that a write stores, and is its origin and its operation.
	ID     string
	Entity int
	Verb   verb
	Key    int
	// Count is the size of an add's batch.
	Count  int
	Fixed  bool
	Expect *int64
}

func (c call) writes() bool { return c.Verb != get && c.Verb != scan && c.Verb != lookUp }

// text is long enough for a run to fill several Pages.
func (c call) text(i int) string {
	return fmt.Sprintf("text(%s) %d %s", c.ID, i, strings.Repeat("filler ", 40))
}

type status string

const (
	done     status = "done"
	conflict status = "conflict"
	missing  status = "missing"
	exists   status = "exists"
	// uncertain and failed are no answers: the first may have had an effect, and the second had none.
	uncertain status = "uncertain"
	failed    status = "failed"
	// broken is an error that no fault excuses.
	broken status = "broken"
)

// An answer is what a client is told.
type answer struct {
	Status   status
	Sequence int64
	// Digest covers the texts that were read.
	Digest uint64
}

// An operation is one attempt, with times from a clock that all the processes share.
type operation struct {
	Call       call
	Answer     answer
	Start, End int64
	Error      string `json:",omitempty"`
}

func (o operation) answered() bool {
	return o.Answer.Status != uncertain && o.Answer.Status != failed && o.Answer.Status != broken
}

// chain extends a digest by a text.
func chain(digest uint64, text string) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, digest, " ", text)
	return h.Sum64()
}

// state is an entity as a single-threaded program would keep it.
type state struct {
	sequence int64
	keyed    [keyCount + 1]string
	// added is a digest of every added text in order, and last is the latest.
	added    uint64
	last     string
	receipts *receipt
}

type receipt struct {
	id       string
	sequence int64
	earlier  *receipt
}

func (s state) receipt(id string) (answer, bool) {
	for r := s.receipts; r != nil; r = r.earlier {
		if r.id == id {
			return answer{Status: done, Sequence: r.sequence}, true
		}
	}
	return answer{Status: missing}, false
}

func digestOfAll(added uint64, keyed [keyCount + 1]string) uint64 {
	return chain(added, strings.Join(keyed[:], "\n"))
}

func (s state) read(c call) answer {
	switch {
	case c.Verb == lookUp:
		found, _ := s.receipt(c.ID)
		return found
	case c.Verb == scan:
		return answer{done, s.sequence, digestOfAll(s.added, s.keyed)}
	case isTranscript(c.Entity):
		return answer{done, s.sequence, chain(0, s.last)}
	}
	return answer{done, s.sequence, chain(0, s.keyed[c.Key])}
}

func (s state) write(c call) (answer, state) {
	if c.Fixed {
		if first, replayed := s.receipt(c.ID); replayed {
			return first, s
		}
	}
	switch present := s.keyed[c.Key] != ""; {
	case c.Expect != nil && *c.Expect != s.sequence:
		return answer{Status: conflict}, s
	case c.Verb == create && present:
		return answer{Status: exists}, s
	case (c.Verb == update || c.Verb == remove) && !present:
		return answer{Status: missing}, s
	}
	s.sequence++
	switch c.Verb {
	case add:
		for i := range c.Count {
			s.added, s.last = chain(s.added, c.text(i)), c.text(i)
		}
		if !isTranscript(c.Entity) {
			s.sequence += int64(c.Count - 1)
		}
	case remove:
		s.keyed[c.Key] = ""
	default:
		s.keyed[c.Key] = c.text(0)
	}
	if c.Fixed {
		s.receipts = &receipt{c.ID, s.sequence, s.receipts}
	}
	return answer{Status: done, Sequence: s.sequence}, s
}

var model = porcupine.Model{
	Init: func() any { return state{} },
	Step: func(before, input, output any) (bool, any) {
		s, c := before.(state), input.(call)
		if !c.writes() {
			return s.read(c) == output, s
		}
		want, after := s.write(c)
		return want == output, after
	},
	// Each write's answer fixes its place, so the same writes have left the same receipts.
	Equal: func(a, b any) bool {
		x, y := a.(state), b.(state)
		x.receipts, y.receipts = nil, nil
		return x == y
	},
}
