package view

const (
	// recentBytes bounds the values that a capture keeps at hand, and perRecent is what each takes besides its size.
	recentBytes, perRecent = 2 << 20, 400
	// countingBytes is how much a bounded capture reads before it stops reading only to count what it drops.
	countingBytes = 32 << 20
	// windowBytes bounds what a bounded capture holds to find tool groups. It fits some 20,000 messages.
	windowBytes = 4 << 20
)

// reading is what the scopes of one capture have read. It keeps the latest values, since an item is
// often needed three times in a row: to find its tool group, to filter it and to return it.
type reading struct {
	bounded bool
	// total is the size of all that was read.
	total int64

	recent map[itemName]Item
	held   int
}

type itemName struct {
	scope *Scope
	id    string
}

func (r *reading) add(scope *Scope, item Item) {
	r.total += int64(item.Size())
	if r.recent == nil || r.held > recentBytes {
		r.recent, r.held = map[itemName]Item{}, 0
	}
	r.recent[itemName{scope, item.id()}] = item
	r.held += perRecent + item.Size()
}

// mayCount reports whether the capture may still read items that it will not return, to count them exactly.
func (r *reading) mayCount() bool { return !r.bounded || r.total <= countingBytes }
