package view

import "slices"

// A walk finds its groups in growing steps, so that most of what a budget or last leaves out is never read.
const (
	firstStep = 8
	lastStep  = 512
)

// maxStrays bounds how many stray results do not count against last, since each takes a long look for its call.
const maxStrays = 16

// walk goes through the candidates of a select, newest first. A search chooses among what its walk allows.
type walk struct {
	*part
	filter *filter
	// firstIndex is the lowest index at which a group of messages may start.
	firstIndex int64
	// room is how many more items last allows.
	room int64
	// started means that a group has counted against last, and strays is the number of those that were spared that.
	started bool
	strays  int

	// The groups that start at positions from from and below to are still to be found.
	from, to, step int64
	// pending holds groups that were found. The last one is the next.
	pending []group
	// unseen is the number of the select's positions that no group has covered yet.
	unseen int64
	// unlimited means that the select started with every position. Retracted counts the empty ones that were passed.
	unlimited bool
	retracted int64
}

func (w *walk) ended() bool { return w.room <= 0 || len(w.pending) == 0 && w.from >= w.to }

func (w *walk) next() (group, error) {
	for !w.ended() {
		g, err := w.advance()
		if g = w.additions(g); err != nil || !g.empty() {
			return g, err
		}
	}
	return group{}, nil
}

// countRest counts positions without reading them in a long history with no filter, and once the capture has read
// enough. That part of the count includes what is excluded, a member or filtered out.
func (w *walk) countRest() (int64, error) {
	var count int64
	long := w.filter == nil && w.scope.whole() && min(w.unseen, w.room) > lastStep
	for !w.ended() {
		if long || !w.scope.reads.mayCount() {
			rest, err := w.unseenItems()
			return count + max(min(rest, w.room), 0), err
		}
		g, err := w.advance()
		if err != nil {
			return 0, err
		}
		count += int64(len(w.additions(g).ids))
	}
	return count, nil
}

// unseenItems is unseen without the retracted positions. In a part of a transcript, their number is not known.
func (w *walk) unseenItems() (int64, error) {
	conversation, ok := w.scope.source.(Conversation)
	if !ok || !w.scope.whole() || !w.unlimited {
		return w.unseen, nil
	}
	retracted, err := conversation.Retracted()
	return w.unseen - (retracted - w.retracted), err
}

// advance moves past the newest group that is left, and returns it if the select chooses it.
// Exclusions are applied afterwards, so an excluded group still counts against last, and nothing takes its place.
func (w *walk) advance() (group, error) {
	if len(w.pending) == 0 {
		return group{}, w.findMore()
	}
	g := w.pending[len(w.pending)-1]
	w.pending = w.pending[:len(w.pending)-1]
	w.unseen -= int64(len(g.ids))
	if index, ok := MessageIndex(g.ids[0]); g.retracted || ok && index < w.firstIndex {
		return group{}, nil
	}
	if g.stray && w.strays < maxStrays {
		w.strays++
		return group{}, nil
	}
	if passes, err := w.anyPasses(g.ids...); err != nil || !passes {
		return group{}, err
	}
	newest := !w.started
	w.started, w.room = true, w.room-int64(len(g.ids)+g.outside)
	switch rule := w.scope.spec.Select; {
	case w.room < 0 && newest && rule.Search == nil && !rule.StartOnUser && !w.additions(g).empty():
		return group{}, errLongTurn(*rule.Last, len(g.ids))
	case w.room < 0:
		w.pending = append(w.pending, g) // for whoever goes on past last, to measure a turn
		w.room, w.unseen = 0, w.unseen+int64(len(g.ids))
		return group{}, nil
	case newest && g.unanswered > 0:
		g.open, g.waiting = g.ids, g.unanswered
	}
	return g, nil
}

func (w *walk) findMore() (err error) {
	if err := w.skipRetracted(); err != nil {
		return err
	}
	step := w.step
	if w.filter == nil {
		// Positions that were passed and are still unseen belong to a group that starts further back.
		// Going back at least as far again finds the start of a long one in few steps.
		step = min(step, max(w.room, w.unseen-(w.to-w.from)))
	}
	from := max(w.from, w.to-step)
	var empty int64
	w.pending, empty, err = w.scope.groups(from, w.to)
	w.passEmpty(empty)
	w.to, w.step = from, min(2*w.step, lastStep)
	return err
}

// skipRetracted goes back to the next message in one step, however many retracted ones lie between.
func (w *walk) skipRetracted() error {
	conversation, ok := w.scope.source.(Conversation)
	if !ok || !w.scope.whole() {
		return nil
	}
	end, err := conversation.End(w.to)
	end = max(end, w.from)
	w.passEmpty(w.to - end)
	w.to = end
	return err
}

func (w *walk) passEmpty(positions int64) {
	w.unseen, w.retracted = w.unseen-positions, w.retracted+positions
}

// anyPasses reports whether one of the items passes the filter. Without a filter it reads none.
func (w *walk) anyPasses(ids ...string) (bool, error) {
	if w.filter == nil {
		return true, nil
	}
	for _, id := range ids {
		item, err := w.scope.get(id)
		if err != nil {
			return false, err
		}
		if passes, err := w.filter.passes(item); passes || err != nil {
			return passes, err
		}
	}
	return false, nil
}

// additions returns what a chosen group adds to the members, which may be nothing.
func (w *walk) additions(g group) group {
	if !w.allows(g) {
		return group{}
	}
	g.ids = slices.DeleteFunc(slices.Clone(g.ids), w.members.Has)
	return g
}
