package query

import (
	"cmp"
	"slices"
	"sort"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

// creationOrder lists the items of a Memories in the order of creation. Its Pages are sorted by id instead.
// It has one sorted run for each leaf and never merges them, so a commit replaces only the runs of the leaves
// that it touched. An order never changes, and those of different versions share most of their runs.
type creationOrder []run

// run is the items of one leaf, oldest first.
type run []createdItem

type createdItem struct {
	created int64
	id      uuid.UUID
}

const createdItemBytes = 24

func byCreation(a, b createdItem) int { return cmp.Compare(a.created, b.created) }

func newRun(entries []journal.Entry) (run, error) {
	items := make(run, len(entries))
	for i, entry := range entries {
		item, err := memories.ParseItem(entry)
		if err != nil {
			return nil, err
		}
		id, err := uuid.Parse(item.ID)
		if err != nil {
			return nil, entry.Unreadable(err)
		}
		items[i] = createdItem{item.CreatedSequence, id}
	}
	slices.SortStableFunc(items, byCreation)
	return items, nil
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

func (o creationOrder) upTo(sequence int64) (count int64) {
	for _, r := range o {
		count += int64(r.upTo(sequence))
	}
	return count
}

// createdAt is the sequence at which the item at a position was created.
// That is the lowest sequence up to which more than position items were created.
func (o creationOrder) createdAt(position int64) int64 {
	var newest int64
	for _, r := range o {
		if len(r) > 0 {
			newest = max(newest, r[len(r)-1].created)
		}
	}
	return int64(sort.Search(int(newest), func(sequence int) bool { return o.upTo(int64(sequence)) > position }))
}

// ids returns the ids at the positions that are at least from and below to.
func (o creationOrder) ids(from, to int64) []string {
	if from >= to {
		return nil
	}
	first, last := o.createdAt(from), o.createdAt(to-1)
	var items []createdItem
	for _, r := range o {
		items = append(items, r[r.upTo(first-1):r.upTo(last)]...)
	}
	slices.SortStableFunc(items, byCreation)
	ids := make([]string, to-from)
	for i := range ids {
		ids[i] = items[i].id.String()
	}
	return ids
}
