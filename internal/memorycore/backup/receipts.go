package backup

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// moment is a point in an entity's history. A Memories always has 0 messages.
type moment struct{ sequence, messages int64 }

// span is the stretch of history that a receipt claims.
type span struct {
	from, to moment
	index    int
}

func (c *Checker) receipt(stored journal.StoredReceipt) error {
	return c.add(listReceipts, c.checkReceipt(stored), stored.Entry)
}

func (c *Checker) checkReceipt(stored journal.StoredReceipt) error {
	if err := journal.CheckOperation(stored.Operation); err != nil {
		return err
	}
	r := stored.Receipt
	switch key := journal.ReceiptKey(stored.Operation); {
	case key == c.lastKey:
		return refusal.Invalid("operation", "is a duplicate")
	case key < c.lastKey:
		return refusal.Invalid("operation", "is a duplicate or out of order; leave receipts in the order of the export")
	case !digestForm.MatchString(stored.Digest):
		return refusal.Invalid("digest", "must be 32 lower-case hexadecimal digits")
	case r.StartSequence < 0 || r.StartSequence > r.Sequence || r.Sequence > c.header.Sequence:
		return refusal.Invalid("", "the range %d to %d is impossible in an entity at sequence %d",
			r.StartSequence, r.Sequence, c.header.Sequence)
	}
	claimed := span{from: moment{sequence: r.StartSequence}, to: moment{sequence: r.Sequence}, index: len(c.spans)}
	if c.header.Kind == v1alpha1.KindMemories {
		c.spans = append(c.spans, claimed)
		return c.checkChanges(r)
	}
	if err := c.checkAppend(r); err != nil {
		return err
	}
	claimed.from.messages, claimed.to.messages = *r.Start, *r.Start+*r.Count
	c.spans = append(c.spans, claimed)
	return nil
}

func (c *Checker) checkChanges(r v1alpha1.Receipt) error {
	switch steps := r.Sequence - r.StartSequence; {
	case r.Start != nil || r.Count != nil:
		return refusal.Invalid("", "start and count belong to a Transcript's receipts")
	case int64(len(r.Changes)) != steps:
		return refusal.Invalid("changes", "has %d entries, but the sequence rose by %d", len(r.Changes), steps)
	}
	previous, changed := int32(-1), make(map[uuid.UUID]bool, len(r.Changes))
	for i, change := range r.Changes {
		id, _ := uuid.Parse(change.MemoryID)
		err, sequence := naming.CheckID("memoryId", change.MemoryID), r.StartSequence+int64(i)+1
		switch created, isCreation := c.createdAt[sequence]; {
		case err != nil:
		case change.CommandIndex <= previous || change.CommandIndex >= journal.MaxBatch:
			err = refusal.Invalid("commandIndex", "must be above %d and below %d", previous, journal.MaxBatch)
		case changed[id]:
			err = refusal.Invalid("memoryId", "is a duplicate; a request changes an item once")
		case isCreation && created != id:
			err = refusal.Invalid("memoryId", "must be %s, the item created at sequence %d", created, sequence)
		case sequence < c.firstSeen[id]:
			err = refusal.Invalid("memoryId", "is changed at sequence %d, before its creation at %d",
				sequence, c.firstSeen[id])
		}
		if err != nil {
			return refusal.At("changes", i, err)
		}
		previous, changed[id] = change.CommandIndex, true
	}
	return nil
}

func (c *Checker) checkAppend(r v1alpha1.Receipt) error {
	switch steps := r.Sequence - r.StartSequence; {
	case r.Start == nil || r.Count == nil || len(r.Changes) > 0:
		return refusal.Invalid("", "a Transcript's receipt has start and count, and no changes")
	case *r.Start < 0 || *r.Count < 0 || *r.Start > c.appended() || *r.Count > c.appended()-*r.Start:
		return refusal.Invalid("", "%d messages from index %d are not among the transcript's %d",
			*r.Count, *r.Start, c.appended())
	case steps > 1 || steps == 0 && *r.Count > 0:
		return refusal.Invalid("sequence", "rose by %d, but a batch raises it by 1", steps)
	}
	return nil
}

// checkHistory lays the receipts end to end, and asks whether plain writes could fill the gaps between them.
func (c *Checker) checkHistory() error {
	slices.SortFunc(c.spans, func(a, b span) int {
		byStart, byEnd := cmp.Compare(a.from.sequence, b.from.sequence), cmp.Compare(a.to.sequence, b.to.sequence)
		return cmp.Or(byStart, byEnd, cmp.Compare(a.index, b.index))
	})
	var at moment
	spare := c.counts.Segments
	// reach moves on to the next moment, and reports whether commits could have led there.
	// A step of a Transcript appends at least one message, or else uses up one of the spare segments.
	// Where there may have been redactions and retractions, any number of steps may have appended nothing.
	reach := func(next moment) bool {
		steps, messages := next.sequence-at.sequence, next.messages-at.messages
		if c.header.Kind == v1alpha1.KindTranscript && !c.header.mayHaveGaps() {
			spare -= max(0, steps-messages)
		}
		at = next
		return steps >= 0 && messages >= 0 && (steps > 0 || messages == 0) && spare >= 0
	}
	for _, s := range c.spans {
		before := at
		if !reach(s.from) || !reach(s.to) {
			err := refusal.Invalid("", "the range %d to %d overlaps or contradicts the history up to sequence %d",
				s.from.sequence, s.to.sequence, before.sequence)
			return refusal.At(listReceipts, s.index, err)
		}
	}
	last, end := at, moment{c.header.Sequence, c.appended()}
	if !reach(end) {
		return refusal.Invalid(listReceipts, "end at sequence %d with %d messages, which cannot lead to "+
			"sequence %d with %d", last.sequence, last.messages, end.sequence, end.messages)
	}
	return nil
}
