package etcdmeter

import (
	"maps"
	"sync/atomic"

	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
)

// ledger enters what a reflector sees of one resource, in one namespace or in all, into the Meter.
// It implements cache.ReflectorStore.
type ledger struct {
	meter               *Meter
	resource, namespace string

	// listed is true after the first list.
	listed atomic.Bool
}

func (l *ledger) Add(object any) error { return l.Update(object) }

func (l *ledger) Update(object any) error {
	l.enter(object.(*sized), object.(*sized).bytes)
	return nil
}

func (l *ledger) Delete(object any) error {
	l.enter(object.(*sized), 0)
	return nil
}

func (l *ledger) Resync() error { return nil }

func (l *ledger) enter(object *sized, bytes int32) {
	l.meter.mu.Lock()
	defer l.meter.mu.Unlock()
	l.resize(l.meter.namespace(object.namespace), l.meter.hash(object.name), bytes)
}

// resize notes that an object has a new version of this size, or is gone if that is 0.
func (l *ledger) resize(n *namespace, key uint64, bytes int32) {
	s := n.stock(l.resource)
	before := s.sizes[key]
	change := budget.Usage{Stored: int64(bytes - before)}
	if bytes > 0 {
		s.sizes[key], change.Replaced = bytes, int64(before)
	} else {
		delete(s.sizes, key)
		change.Deleted = int64(before)
	}
	s.bytes += change.Stored
	n.add(change, l.meter.slot())
	l.meter.total.add(change, l.meter.slot())
}

// Replace takes a whole list. An object whose size is as it was is taken to be unchanged.
func (l *ledger) Replace(objects []any, _ string) error {
	m := l.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	present := map[*namespace]map[uint64]bool{}
	for _, item := range objects {
		object := item.(*sized)
		n, key := m.namespace(object.namespace), m.hash(object.name)
		if present[n] == nil {
			present[n] = map[uint64]bool{}
		}
		present[n][key] = true
		if n.stock(l.resource).sizes[key] != object.bytes {
			l.resize(n, key, object.bytes)
		}
	}
	for name, n := range m.namespaces {
		if l.namespace != "" && l.namespace != name {
			continue
		}
		for key := range n.stock(l.resource).sizes {
			if !present[n][key] {
				l.resize(n, key, 0)
			}
		}
	}
	l.listed.Store(true)
	return nil
}

// forgetEmpty drops the namespaces that hold nothing any longer, as deleted ones do.
func (m *Meter) forgetEmpty() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.namespaces, func(_ string, n *namespace) bool { return n.usage(m.slot()) == budget.Usage{} })
}
