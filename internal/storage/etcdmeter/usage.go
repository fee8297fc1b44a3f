package etcdmeter

import "github.com/mnemo-operator/mnemo/internal/memorycore/budget"

// slots is how many equal spans of time the budget's window is counted in. Bytes leave the count at most one late.
const slots = 20

// usageCounter adds up the usage of a namespace, or of all. Etcd keeps replaced and deleted versions until it
// compacts them, so their bytes count for the length of the window. Stored bytes count for as long as they exist.
type usageCounter struct {
	stored int64
	// ring has the slot that is being filled, and a whole window before it.
	ring [slots + 1]slotUsage
}

// slotUsage is what was replaced and deleted in one slot.
type slotUsage struct{ slot, replaced, deleted int64 }

// slot numbers the span of time that the present moment is in.
func (m *Meter) slot() int64 { return m.clock.Now().UnixNano() / max(int64(m.limits.Window/slots), 1) }

func (c *usageCounter) add(change budget.Usage, slot int64) {
	c.stored += change.Stored
	current := &c.ring[slot%int64(len(c.ring))]
	if current.slot != slot {
		*current = slotUsage{slot: slot}
	}
	current.replaced += change.Replaced
	current.deleted += change.Deleted
}

func (c *usageCounter) usage(slot int64) budget.Usage {
	usage := budget.Usage{Stored: c.stored}
	for _, past := range c.ring {
		if slot-past.slot <= slots {
			usage = usage.Plus(budget.Usage{Replaced: past.replaced, Deleted: past.deleted})
		}
	}
	return usage
}
