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

// Index knows which Records an entity has and which items they show, so that pruning and erasure can go by name.
// Listing them instead would make the API server read every Record of the namespace.
//
// It learns from two sides. Follow reports the commits after from, up to through, as their Records are written.
// Load reports all that is stored up to loaded. While loaded is at least from, nothing lies between the two:
//
//	0 ──── Load ──── loaded
//	          from ──── Follow ──── through
//
// So the Records of an entity that is followed from its first commit are never listed, and others once by each leader.
// The zero Index is ready for use, and safe for concurrent use.
type Index struct {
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
func (x *Index) Follow(state *v1alpha1.State, written []v1alpha1.Commit) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.allocate()
	if folded := journal.ArchivedSequence(state); folded > x.through {
		x.from = folded
	}
	x.from = max(x.from, state.RestoredAt)
	for _, commit := range written {
		var items Items
		for _, change := range commit.Changes {
			if change.Value != nil {
				items |= itemsOf(change.MemoryID)
			}
		}
		x.shown[commit.Sequence] |= items
	}
	for _, commit := range state.Journal {
		for _, change := range commit.Changes {
			if commit.Sequence > x.through && change.Action == v1alpha1.ActionDelete {
				x.deleted[commit.Sequence] = append(x.deleted[commit.Sequence], itemsOf(change.MemoryID))
			}
		}
	}
	x.through = max(x.through, state.Sequence)
}

func (x *Index) allocate() {
	if x.shown == nil {
		x.shown, x.deleted = map[int64]Items{}, map[int64][]Items{}
	}
}

// Load takes in all the stored Records, which must have been listed after state was read. A Record above the state's
// folded sequence may have been written too late for that list, so what Follow said of those stays.
func (x *Index) Load(state *v1alpha1.State, stored map[int64]Items) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.allocate()
	folded := journal.ArchivedSequence(state)
	maps.DeleteFunc(x.shown, func(sequence int64, _ Items) bool { return sequence <= folded })
	for sequence, items := range stored {
		x.shown[sequence] |= items
	}
	x.loaded = max(folded, state.RestoredAt)
}

// Covers reports whether the index knows every Record and delete up to state's folded sequence.
func (x *Index) Covers(state *v1alpha1.State) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.loaded >= max(x.from, state.RestoredAt) && max(x.loaded, x.through) >= journal.ArchivedSequence(state)
}

// ToErase lists the Records that may show an item which was deleted up to a sequence.
func (x *Index) ToErase(upTo int64) []int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	deleted := sets.New[Items]()
	for sequence, items := range x.deleted {
		if sequence <= upTo {
			deleted.Insert(items...)
		}
	}
	each := deleted.UnsortedList()
	var sequences []int64
	for sequence, shown := range x.shown {
		if slices.ContainsFunc(each, func(item Items) bool { return shown&item == item }) {
			sequences = append(sequences, sequence)
		}
	}
	return sequences
}

// Erased notes that no Record shows an item which was deleted up to a sequence.
func (x *Index) Erased(upTo int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	maps.DeleteFunc(x.deleted, func(sequence int64, _ []Items) bool { return sequence <= upTo })
}

// Sequences lists the entity's Records, in no order.
func (x *Index) Sequences() []int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Keys(x.shown))
}

// Pruned notes that Records are gone.
func (x *Index) Pruned(sequences []int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, sequence := range sequences {
		delete(x.shown, sequence)
	}
}
