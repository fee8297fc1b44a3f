package query

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

// order lists the items of a Memories in the order of creation, which its Pages, sorted by id, do not give.
// It has one sorted run for each leaf and never merges them, so a commit replaces only the runs of the leaves
// that it touched. An order never changes, and those of different versions share most of their runs.
type order []run

type run []slot

type slot struct {
	created int64
	id      uuid.UUID
}

// slotBytes is the size of a slot.
const slotBytes = 24

func byCreation(a, b slot) int { return cmp.Compare(a.created, b.created) }

func newRun(entries []journal.Entry) (run, error) {
	slots := make(run, len(entries))
	for i, entry := range entries {
		item, err := memories.ParseItem(entry)
		if err != nil {
			return nil, err
		}
		id, err := uuid.Parse(item.ID)
		if err != nil {
			return nil, entry.Unreadable(err)
		}
		slots[i] = slot{item.CreatedSequence, id}
	}
	slices.SortStableFunc(slots, byCreation)
	return slots, nil
}

// upTo counts the items that were created at a sequence or before it.
func (r run) upTo(sequence int64) int {
	// Most runs lie wholly on one side, since new ids rise with time.
	switch {
	case len(r) == 0 || r[0].created > sequence:
		return 0
	case r[len(r)-1].created <= sequence:
		return len(r)
	}
	return sort.Search(len(r), func(i int) bool { return r[i].created > sequence })
}

func (o order) upTo(sequence int64) (count int64) {
	for _, r := range o {
		count += int64(r.upTo(sequence))
	}
	return count
}

func (o order) len() int64 { return o.upTo(math.MaxInt64) }

// createdAt is the sequence at which the item at a position was created.
func (o order) createdAt(position int64) int64 {
	var low, high int64
	for _, r := range o {
		if len(r) > 0 {
			high = max(high, r[len(r)-1].created)
		}
	}
	for low < high {
		if middle := low + (high-low)/2; o.upTo(middle) > position {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// ids returns the ids at the positions from from and below to.
func (o order) ids(from, to int64) []string {
	if from >= to {
		return nil
	}
	first, last := o.createdAt(from), o.createdAt(to-1)
	var slots []slot
	for _, r := range o {
		slots = append(slots, r[r.upTo(first-1):r.upTo(last)]...)
	}
	slices.SortStableFunc(slots, byCreation)
	ids := make([]string, to-from)
	for i := range ids {
		ids[i] = slots[i].id.String()
	}
	return ids
}
