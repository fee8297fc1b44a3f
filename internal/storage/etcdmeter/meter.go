// Package etcdmeter measures what Mnemo makes etcd hold, and admits writes against the budget.
//
// Every replica watches all of Mnemo's objects and keeps only the size of each. So the replicas agree without talking
// to each other, and everything counts, whoever wrote it: heads, Pages, Records, Views, commands and contracts.
//
// The watches show a write only a moment after it is admitted, and many large writes could pass in that moment.
// So the Meter books each large write: it counts the expected cost until the watches have had time to show it.
package etcdmeter

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
)

const (
	// bookingLife is how long a booking counts. By then the watches have shown the write and its Record.
	bookingLife = 2 * time.Second
	// minBooking is the least cost that is booked. Even hundreds of smaller writes cannot go far past the budget.
	minBooking = 32 << 10
)

// Object names one of Mnemo's objects.
type Object struct{ Resource, Namespace, Name string }

// Meter is safe for concurrent use.
type Meter struct {
	limits budget.Limits
	clock  clock.PassiveClock
	seed   maphash.Seed

	mu         sync.Mutex
	total      usageCounter
	namespaces map[string]*namespace
	// bookings has one entry for each object, since of the attempts to write one version only one succeeds.
	bookings map[Object]booking
}

type booking struct {
	cost budget.Usage
	at   time.Time
}

// namespace is what the Meter knows of one namespace.
type namespace struct {
	usageCounter
	resources map[string]*objectSizes
	// viewsPaidUntil is when its next View may be written.
	viewsPaidUntil time.Time
}

// objectSizes has the sizes of the objects of one resource in one namespace.
type objectSizes struct {
	// sizes is keyed by a hash of the name, since there can be hundreds of thousands of Records.
	sizes map[uint64]int32
	bytes int64
}

// New returns a Meter that has seen nothing yet; see Watch.
func New(limits budget.Limits, c clock.PassiveClock) *Meter {
	return &Meter{
		limits: limits, clock: c, seed: maphash.MakeSeed(),
		namespaces: map[string]*namespace{}, bookings: map[Object]booking{},
	}
}

// Limits returns the budget.
func (m *Meter) Limits() budget.Limits { return m.limits }

// Usage returns what all namespaces have, and what each has.
func (m *Meter) Usage() (total budget.Usage, each []budget.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	slot := m.slot()
	for _, n := range m.namespaces {
		each = append(each, n.usage(slot))
	}
	return m.total.usage(slot), each
}

// Book admits a write to an object and books its cost, or refuses it if the budget has no room for that.
func (m *Meter) Book(object Object, cost budget.Usage) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.book(object, cost, budget.Writers)
}

// Check is Book for a cost that comes later and bit by bit, so it books nothing.
func (m *Meter) Check(object Object, cost budget.Usage) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.admit(object, cost, budget.Writers)
}

// BookView is Book for the manager's write of a View of this size. With the size 0 it checks, and books nothing.
func (m *Meter) BookView(namespace, name string, bytes int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	object, now, n := Object{"views", namespace, name}, m.clock.Now(), m.namespace(namespace)
	if err := budget.CheckViewPace(n.viewsPaidUntil, now); err != nil {
		return err
	}
	cost := budget.UsageOfWrite(int64(n.objects(object.Resource).sizes[m.hash(name)]), int64(bytes), 0)
	if bytes == 0 {
		return m.admit(object, cost, budget.Views)
	}
	if err := m.book(object, cost, budget.Views); err != nil {
		return err
	}
	n.viewsPaidUntil = m.limits.PayForView(n.viewsPaidUntil, now, cost.Replaced)
	return nil
}

// CheckVectors refuses to store vectors of some cost in a namespace. Like Views, they give way to writers.
func (m *Meter) CheckVectors(namespace string, cost budget.Usage) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.admit(Object{Resource: "pages", Namespace: namespace}, cost, budget.Views)
}

// Stored is the size of the objects of one resource in a namespace.
func (m *Meter) Stored(resource, namespace string) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n := m.namespaces[namespace]; n != nil {
		return n.objects(resource).bytes
	}
	return 0
}

func (m *Meter) book(object Object, cost budget.Usage, share budget.Share) error {
	err := m.admit(object, cost, share)
	if err == nil && cost.Stored+cost.Replaced >= minBooking {
		m.bookings[object] = booking{cost, m.clock.Now()}
	}
	return err
}

// admit checks the cost against what the watches have shown, and then again with the bookings of other objects.
// Only the first is a sure refusal: a booked write may have failed, or may be counted twice.
func (m *Meter) admit(object Object, cost budget.Usage, share budget.Share) error {
	standing := budget.Standing{Total: m.total.usage(m.slot())}
	if n := m.namespaces[object.Namespace]; n != nil {
		standing.Own = n.usage(m.slot())
	}
	if err := m.limits.Admit(standing, cost, share); err != nil {
		return err
	}
	maps.DeleteFunc(m.bookings, func(_ Object, b booking) bool { return m.clock.Since(b.at) > bookingLife })
	for other, b := range m.bookings {
		if other == object {
			continue
		}
		standing.Total = standing.Total.Plus(b.cost)
		if other.Namespace == object.Namespace {
			standing.Own = standing.Own.Plus(b.cost)
		}
	}
	if m.limits.Admit(standing, cost, share) != nil {
		return budget.ErrUnsettled
	}
	return nil
}

func (m *Meter) hash(name string) uint64 { return maphash.String(m.seed, name) }

func (m *Meter) namespace(name string) *namespace {
	if m.namespaces[name] == nil {
		m.namespaces[name] = &namespace{resources: map[string]*objectSizes{}}
	}
	return m.namespaces[name]
}

func (n *namespace) objects(resource string) *objectSizes {
	if n.resources[resource] == nil {
		n.resources[resource] = &objectSizes{sizes: map[uint64]int32{}}
	}
	return n.resources[resource]
}

// forgetEmpty drops the namespaces that hold nothing any longer, as deleted ones do.
func (m *Meter) forgetEmpty() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.namespaces, func(_ string, n *namespace) bool { return n.usage(m.slot()) == budget.Usage{} })
}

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
