package etcdmeter

import "github.com/mnemo-operator/mnemo/internal/memorycore/budget"

// slots is how many parts the window is counted in. Bytes leave it at most one part late.
const slots = 20

// account adds up the usage of a namespace, or of all.
type account struct {
	stored int64
	// replaced is a ring with the slot that is being filled and a whole window before it.
	replaced [slots + 1]struct{ slot, bytes int64 }
}

// slot numbers the part of a window that the present moment is in.
func (m *Meter) slot() int64 { return m.clock.Now().UnixNano() / max(int64(m.limits.Window/slots), 1) }

func (a *account) add(change budget.Usage, slot int64) {
	a.stored += change.Stored
	current := &a.replaced[slot%int64(len(a.replaced))]
	if current.slot != slot {
		current.slot, current.bytes = slot, 0
	}
	current.bytes += change.Replaced
}

func (a *account) usage(slot int64) budget.Usage {
	usage := budget.Usage{Stored: a.stored}
	for _, part := range a.replaced {
		if slot-part.slot <= slots {
			usage.Replaced += part.bytes
		}
	}
	return usage
}
