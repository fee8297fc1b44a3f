package backup

import (
	"slices"
	"sync"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
)

// Most of the work on an entry needs no other entry: decoding it, checking its value and encoding it again. A Checker
// does that for a batch of entries on several cores, and then takes the remaining step for each, in order.

// batchBytes is how much text each worker gets at a time.
const batchBytes = 256 << 10

// A step is what is left of an entry's check, which depends on the entries before it.
type step func() error

// steps is a Sink that does an entry's own checks, and keeps the step that is left.
type steps struct {
	checker *Checker
	left    step
}

func (s *steps) keep(left step) error {
	s.left = left
	return nil
}

func (s *steps) Item(item memories.Item) error { return s.keep(s.checker.item(item)) }

func (s *steps) Message(m transcript.Message) error { return s.keep(s.checker.message(m)) }

func (s *steps) Receipt(stored journal.StoredReceipt) error {
	return s.keep(func() error { return s.checker.receipt(stored) })
}

func (s *steps) Segment(start int64) error {
	return s.keep(func() error { return s.checker.segment(start) })
}

func (s *steps) Expiry(expiry memories.Expiry) error {
	return s.keep(func() error { return s.checker.expiry(expiry) })
}

// Add takes the next entry of an archive. Its fault may come from a later call, or from Flush.
func (c *Checker) Add(entry journal.Entry) error {
	return c.enqueue(int(entry.Size()), func(sink Sink) error { return Feed(sink, c.header, entry) })
}

// enqueue takes a function that decodes one entry of some size and gives it to a sink.
func (c *Checker) enqueue(bytes int, feed func(Sink) error) error {
	c.queued, c.queuedBytes = append(c.queued, feed), c.queuedBytes+bytes
	if c.queuedBytes < batchBytes*c.Workers {
		return nil
	}
	return c.Flush()
}

// Flush ends the checks of the entries so far, and returns the first fault among them.
func (c *Checker) Flush() error {
	queued, count := c.queued, max(c.Workers, 1)
	c.queued, c.queuedBytes = nil, 0
	results := slices.Repeat([]steps{{checker: c}}, len(queued))
	var workers sync.WaitGroup
	for worker := range count {
		workers.Go(func() {
			for i := worker; i < len(queued); i += count {
				if err := queued[i](&results[i]); err != nil {
					results[i].left = func() error { return err }
				}
			}
		})
	}
	workers.Wait()
	for _, result := range results {
		if err := result.left(); err != nil {
			return err
		}
	}
	return nil
}
