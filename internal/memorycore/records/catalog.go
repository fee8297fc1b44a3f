package records

import (
	"hash/fnv"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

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
	// shown holds, by sequence, the items whose text each Record shows.
	shown map[int64]Items
	// deleted holds, by sequence, the items of each delete that is yet to be erased.
	deleted map[int64][]Items
}

// Items is a Bloom filter of item ids. It is one word whatever a commit's size, and a false match costs one read.
type Items uint64

func itemsOf(id string) Items {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(id)) // A hash never fails.
	sum := hash.Sum64()
	return 1<<(sum%64) | 1<<(sum/64%64)
}

// Shown is the items whose text a Record holds.
func Shown(spec v1alpha1.RecordSpec) Items {
	var items Items
	for _, change := range spec.Changes {
		if !change.Erased {
			items |= itemsOf(change.MemoryID)
		}
	}
	return items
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
			if change.Value != nil {
				items |= itemsOf(change.MemoryID)
			}
		}
		c.shown[commit.Sequence] |= items
	}
	for _, commit := range state.Journal {
		for _, change := range commit.Changes {
			if commit.Sequence > c.through && change.Action == v1alpha1.ActionDelete {
				c.deleted[commit.Sequence] = append(c.deleted[commit.Sequence], itemsOf(change.MemoryID))
			}
		}
	}
	c.through = max(c.through, state.Sequence)
}

func (c *Catalog) allocate() {
	if c.shown == nil {
		c.shown, c.deleted = map[int64]Items{}, map[int64][]Items{}
	}
}

// Load takes in all the stored Records, which must have been listed after state was read. A Record above the state's
// folded sequence may have been written too late for that list, so what Follow said of those stays.
func (c *Catalog) Load(state *v1alpha1.State, stored map[int64]Items) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.allocate()
	folded := journal.ArchivedSequence(state)
	maps.DeleteFunc(c.shown, func(sequence int64, _ Items) bool { return sequence <= folded })
	for sequence, items := range stored {
		c.shown[sequence] |= items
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
	for sequence, items := range c.deleted {
		if sequence <= upTo {
			deleted.Insert(items...)
		}
	}
	each := deleted.UnsortedList()
	var sequences []int64
	for sequence, shown := range c.shown {
		if slices.ContainsFunc(each, func(item Items) bool { return shown&item == item }) {
			sequences = append(sequences, sequence)
		}
	}
	return sequences
}

// Erased notes that no Record shows an item which was deleted up to a sequence.
func (c *Catalog) Erased(upTo int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.deleted, func(sequence int64, _ []Items) bool { return sequence <= upTo })
}

// Sequences lists the entity's Records, in no order.
func (c *Catalog) Sequences() []int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.shown))
}

// Pruned notes that Records are gone.
func (c *Catalog) Pruned(sequences []int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, sequence := range sequences {
		delete(c.shown, sequence)
	}
}
