package chaos

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
	"k8s.io/utils/ptr"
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
	put    verb = "put"
	remove verb = "delete"
	// redact gives a message new text if the call is fixed, and otherwise takes all of it.
	redact  verb = "redact"
	retract verb = "retract"
	// expire is the manager's, and known only from its Record.
	expire verb = "expire"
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
	Count int
	Fixed bool
	// Large gives the first message of an add so much metadata that the write is staged.
	Large  bool
	Expect *int64
	// Seen is an earlier read: of the item that a write must still find, or of the message from which it erases.
	Seen seen
	TTL  *time.Duration
	// Keys are the items that have expired.
	Keys []int
}

// seen is what a get has read.
type seen struct {
	Text, ETag string
	Index      int64
}

func (c call) writes() bool { return c.Verb != get && c.Verb != scan && c.Verb != lookUp }

// text is long enough for a run to fill several Pages.
func (c call) text(i int) string {
	return fmt.Sprintf("text(%s) %d", c.ID, i) + filler
}

var filler = " " + strings.Repeat("filler ", 40)

func (c call) replacement() string {
	if c.Fixed {
		return c.text(0)
	}
	return "[redacted]"
}

type status string

const (
	done status = "done"
	// unchanged is an erasure that found nothing left to do.
	unchanged status = "unchanged"
	conflict  status = "conflict"
	missing   status = "missing"
	exists    status = "exists"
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
	expiring [keyCount + 1]bool
	// added is the last of the items without keys, or of the messages. Count is how many there have been.
	added    *entry
	count    int64
	receipts *receipt
}

// An entry is never changed, so that states can share it.
type entry struct {
	index   int64
	text    string
	earlier *entry
	// digest covers every text up to this one.
	digest uint64
}

func (e *entry) orNone() entry { return ptr.Deref(e, entry{index: -1}) }

func (e *entry) then(index int64, text string) *entry {
	return &entry{index, text, e, chain(e.orNone().digest, text)}
}

// below is the last entry under an index.
func (e *entry) below(index int64) *entry {
	for e.orNone().index >= index {
		e = e.earlier
	}
	return e
}

// with changes the text of an entry that exists.
func (e *entry) with(index int64, text string) *entry {
	if e.index == index {
		return e.earlier.then(index, text)
	}
	return e.earlier.with(index, text).then(e.index, e.text)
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
		return answer{done, s.sequence, digestOfAll(s.added.orNone().digest, s.keyed)}
	case isTranscript(c.Entity):
		return answer{done, s.sequence, chain(0, s.added.orNone().text)}
	}
	return answer{done, s.sequence, chain(0, s.keyed[c.Key])}
}

func (s state) write(c call) (answer, state) {
	if c.Fixed {
		if first, replayed := s.receipt(c.ID); replayed {
			return first, s
		}
	}
	if refusal := s.refuses(c); refusal != "" {
		return answer{Status: refusal}, s
	}
	s.sequence++
	switch c.Verb {
	case add:
		for i := range c.Count {
			s.added, s.count = s.added.then(s.count, c.text(i)), s.count+1
		}
		if !isTranscript(c.Entity) {
			s.sequence += int64(c.Count - 1)
		}
	case redact:
		s.added = s.added.with(c.Seen.Index, c.replacement())
	case retract:
		s.added = s.added.below(c.Seen.Index)
	case expire:
		for _, key := range c.Keys {
			s.keyed[key], s.expiring[key] = "", false
		}
		s.sequence += int64(len(c.Keys) - 1)
	case remove:
		s.keyed[c.Key], s.expiring[c.Key] = "", false
	default:
		if s.keyed[c.Key] = c.text(0); c.TTL != nil {
			s.expiring[c.Key] = *c.TTL > 0
		}
	}
	if c.Fixed {
		s.receipts = &receipt{c.ID, s.sequence, s.receipts}
	}
	return answer{Status: done, Sequence: s.sequence}, s
}

// refuses says why a write has no effect, or returns "".
func (s state) refuses(c call) status {
	switch present := s.keyed[c.Key] != ""; {
	case c.Expect != nil && *c.Expect != s.sequence:
		return conflict
	case isTranscript(c.Entity):
		return s.refusesErasure(c)
	case c.Verb == create && present:
		return exists
	case (c.Verb == update || c.Verb == remove) && !present:
		return missing
	case c.Seen.ETag != "" && c.Seen.Text != s.keyed[c.Key]:
		return conflict
	case slices.ContainsFunc(c.Keys, func(key int) bool { return !s.expiring[key] }):
		return broken
	}
	return ""
}

func (s state) refusesErasure(c call) status {
	switch target := s.added.below(c.Seen.Index + 1).orNone(); {
	case c.Verb == redact && target.index != c.Seen.Index:
		return missing
	case c.Verb == redact && target.text == c.replacement(), c.Verb == retract && s.added.orNone().index < c.Seen.Index:
		return unchanged
	}
	return ""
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
		same := x.added.orNone().digest == y.added.orNone().digest
		x.receipts, y.receipts, x.added, y.added = nil, nil, nil, nil
		return same && x == y
	},
}
