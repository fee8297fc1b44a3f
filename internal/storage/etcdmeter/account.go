package etcdmeter

import "github.com/mnemo-operator/mnemo/internal/memorycore/budget"

// slots is how many parts the window is counted in. Bytes leave it at most one part late.
const slots = 20

// account adds up the usage of a namespace, or of all.
type account struct {
	stored int64
	// ring has the slot that is being filled, and a whole window before it.
	ring [slots + 1]part
}

// part is what was replaced and deleted in one slot.
type part struct{ slot, replaced, deleted int64 }

// slot numbers the part of a window that the present moment is in.
func (m *Meter) slot() int64 { return m.clock.Now().UnixNano() / max(int64(m.limits.Window/slots), 1) }

func (a *account) add(change budget.Usage, slot int64) {
	a.stored += change.Stored
	current := &a.ring[slot%int64(len(a.ring))]
	if current.slot != slot {
		*current = part{slot: slot}
	}
	current.replaced += change.Replaced
	current.deleted += change.Deleted
}

func (a *account) usage(slot int64) budget.Usage {
	usage := budget.Usage{Stored: a.stored}
	for _, p := range a.ring {
		if slot-p.slot <= slots {
			usage = usage.Plus(budget.Usage{Replaced: p.replaced, Deleted: p.deleted})
		}
	}
	return usage
}
