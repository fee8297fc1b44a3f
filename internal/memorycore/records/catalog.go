package records

import (
	"hash/fnv"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Catalog knows which Records an entity has and which items they show, so that pruning and erasure can go by name.
// Listing them instead would make the API server read every Record of the namespace.
//
// It learns from two sides. Follow reports the commits after from, up to through, as their Records are written.
// Load reports all that is stored up to loaded. While loaded is at least from, nothing lies between the two:
//
//	0 ──── Load ──── loaded
//	          from ──── Follow ──── through
//
// So the Records of an entity that is followed from its first commit are never listed, and others once by each leader.
// The zero Catalog is ready for use, and safe for concurrent use.
type Catalog struct {
	mu                    sync.Mutex
	loaded, from, through int64
	// shown holds what is known of each Record, by sequence.
	shown map[int64]Summary
	// deleted holds, by sequence, each commit with a delete that is yet to be erased.
	deleted map[int64]deletion
}

type deletion struct {
	ids       []string
	committed time.Time
}

// Summary is what a Catalog keeps of a Record.
type Summary struct {
	// items are those whose text it holds.
	items Items
	// committed is its time, in seconds since 1970.
	committed int64
}

// Items is a Bloom filter of item ids. It is one word whatever a commit's size, and a false match costs one read.
type Items uint64

func itemsOf(id string) Items {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(id)) // A hash never fails.
	sum := hash.Sum64()
	return 1<<(sum%64) | 1<<(sum/64%64)
}

// Summarize returns what a Catalog keeps of a stored Record.
func Summarize(spec v1alpha1.RecordSpec) Summary {
	var items Items
	for _, change := range spec.Changes {
		if !change.Erased {
			items |= itemsOf(change.MemoryID)
		}
	}
	return Summary{items, ptr.Deref(spec.Time, metav1.MicroTime{}).Unix()}
}

// Follow takes in a state after all of its Records are written. Written holds the commits that have just got theirs.
func (c *Catalog) Follow(state *v1alpha1.State, written []v1alpha1.Commit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.allocate()
	if folded := journal.ArchivedSequence(state); folded > c.through {
		c.from = folded
	}
	c.from = max(c.from, state.RestoredAt)
	for _, commit := range written {
		var items Items
		for _, change := range commit.Changes {
			if change.Action != v1alpha1.ActionDelete {
				items |= itemsOf(change.MemoryID)
			}
		}
		c.add(commit.Sequence, Summary{items, commit.Time.Unix()})
	}
	for _, commit := range state.Journal {
		for _, change := range commit.Changes {
			if commit.Sequence > c.through && change.Action == v1alpha1.ActionDelete {
				earlier := c.deleted[commit.Sequence].ids
				c.deleted[commit.Sequence] = deletion{append(earlier, change.MemoryID), commit.Time.Time}
			}
		}
	}
	c.through = max(c.through, state.Sequence)
}

func (c *Catalog) add(sequence int64, record Summary) {
	record.items |= c.shown[sequence].items
	c.shown[sequence] = record
}

func (c *Catalog) allocate() {
	if c.shown == nil {
		c.shown, c.deleted = map[int64]Summary{}, map[int64]deletion{}
	}
}

// Load takes in all the stored Records, which must have been listed after state was read. A Record above the state's
// folded sequence may have been written too late for that list, so what Follow said of those stays.
func (c *Catalog) Load(state *v1alpha1.State, stored map[int64]Summary) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.allocate()
	folded := journal.ArchivedSequence(state)
	maps.DeleteFunc(c.shown, func(sequence int64, _ Summary) bool { return sequence <= folded })
	for sequence, record := range stored {
		c.add(sequence, record)
	}
	c.loaded = max(folded, state.RestoredAt)
}

// Covers reports whether the catalog knows every Record and delete up to state's folded sequence.
func (c *Catalog) Covers(state *v1alpha1.State) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.loaded >= max(c.from, state.RestoredAt) && max(c.loaded, c.through) >= journal.ArchivedSequence(state)
}

// ToErase lists the Records that may show an item which was deleted up to a sequence.
func (c *Catalog) ToErase(upTo int64) []int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	deleted := sets.New[Items]()
	for sequence, d := range c.deleted {
		for i := 0; sequence <= upTo && i < len(d.ids); i++ {
			deleted.Insert(itemsOf(d.ids[i]))
		}
	}
	each := deleted.UnsortedList()
	var sequences []int64
	for sequence, shown := range c.shown {
		if slices.ContainsFunc(each, func(item Items) bool { return shown.items&item == item }) {
			sequences = append(sequences, sequence)
		}
	}
	return sequences
}

// Deleted returns the ids of the items that are yet to be erased.
func (c *Catalog) Deleted() sets.Set[string] {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := sets.New[string]()
	for _, d := range c.deleted {
		ids.Insert(d.ids...)
	}
	return ids
}

// BatchesSince is the time of the oldest delete that is yet to be erased, if each such commit deleted at least
// so many items. Otherwise it is zero.
func (c *Catalog) BatchesSince(size int) (oldest time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.deleted {
		if len(d.ids) < size {
			return time.Time{}
		}
		if oldest.IsZero() || d.committed.Before(oldest) {
			oldest = d.committed
		}
	}
	return oldest
}

// Erased notes that no Record shows an item which was deleted up to a sequence.
func (c *Catalog) Erased(upTo int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.deleted, func(sequence int64, _ deletion) bool { return sequence <= upTo })
}

// Sequences lists the entity's Records, in no order.
func (c *Catalog) Sequences() []int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.shown))
}

// Expired lists the Records that are too old for the settings, in no order.
func (c *Catalog) Expired(settings v1alpha1.Settings, now time.Time) []int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	var sequences []int64
	for sequence, record := range c.shown {
		if due := Deadline(time.Unix(record.committed, 0), settings); !due.IsZero() && !now.Before(due) {
			sequences = append(sequences, sequence)
		}
	}
	return sequences
}

// Oldest is the time of the oldest Record, or zero if there is none.
func (c *Catalog) Oldest() (oldest time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, record := range c.shown {
		if at := time.Unix(record.committed, 0); oldest.IsZero() || at.Before(oldest) {
			oldest = at
		}
	}
	return oldest
}

// Pruned notes that Records are gone.
func (c *Catalog) Pruned(sequences []int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, sequence := range sequences {
		delete(c.shown, sequence)
	}
}
