package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer/source"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// The least that a write stores for a change, beside the key and the value.
const (
	idBytes = 36
	// receiptBytes is the change's line in the receipt of its batch.
	receiptBytes = int64(len(`{"commandIndex":0,"memoryId":""},`) + idBytes)
)

// existing is what an import must know of a collection. It is empty if there is none yet.
type existing struct {
	basis client.Basis
	items map[string]*item
	// values counts the items by the digests of their values.
	values map[string]int
	check  func(edit.Change) (cost float64, err error)
}

// item stands for a stored item without its text, so that planning does not hold the whole collection.
type item struct {
	id, key, digest string
	bytes           int64
}

func (p *planner) planMemories(ctx context.Context) error {
	if err := p.dropRefused(ctx); err != nil {
		return err
	}
	all := p.file.Memories
	digests := make([]string, len(all))
	var former prefixes
	for i, m := range all {
		digests[i] = valueDigest(m.Value)
		p.prefixes.add(digests[i] + m.Key)
		former.add(formerDigest(m, digests[i]) + m.Key)
	}
	err := p.readHistory(ctx, p.size.Basis)
	if done, at := p.history.imported(p.prefixes); err != nil || done == len(all) && !p.history.changedAfter(at) {
		p.target.Skipped = done
		return err
	}
	held, err := p.readCollection(ctx)
	if err == nil && held.basis.Sequence != p.size.Basis.Sequence {
		// Someone has written since the receipts were counted, perhaps another import of this file.
		err = p.readHistory(ctx, held.basis)
	}
	if err != nil {
		return err
	}
	return p.planChanges(held, digests, former)
}

// planChanges compares each entry with the collection. Former has the prefixes as an earlier release computed them.
func (p *planner) planChanges(held existing, digests []string, former prefixes) error {
	all := p.file.Memories
	done, doneAt := p.history.imported(p.prefixes)
	formerlyDone, _ := p.history.imported(former)
	var keyless int
	var repeats []int
	for i, m := range all {
		old := held.find(m)
		repeat := m.Key == "" && held.values[digests[i]] > 0
		if repeat {
			held.values[digests[i]]--
		}
		// What was deleted or edited since its import stays so. Only another file's import is undone.
		var write bool
		switch {
		case old != nil && old.digest == digests[i]:
		case i < done:
			write = old != nil && p.history.changed[old.id] > doneAt
		case i < formerlyDone:
			write = old != nil && old.digest == formerDigest(m, digests[i])
		default:
			write = !repeat || p.duplicates != DuplicatesSkip
		}
		if !write {
			p.target.Skipped++
		} else if err := p.addChange(i, old, held); err != nil {
			return err
		}
		if write && m.Key == "" {
			keyless++
		}
		if write && repeat {
			repeats = append(repeats, m.Offset)
		}
		// The rest is cut into the same batches as by a run that has nothing to undo.
		if i == done-1 && p.open.len() > 0 || i == len(all)-1 && i >= done {
			if err := p.closeBatch(i + 1); err != nil {
				return err
			}
		}
	}
	return p.refuseEditedCopy(repeats, keyless, "pass --duplicates=skip to add only the others, or --duplicates=add")
}

// formerDigest is that of the value which an earlier release made of an entry.
func formerDigest(m source.Memory, digest string) string {
	if m.FormerContent == "" {
		return digest
	}
	return valueDigest(value.Value{Content: m.FormerContent, Metadata: m.Value.Metadata})
}

// dropRefused takes out of the file what the collection would refuse, if bad entries are to be skipped.
// They then count for no prefix, so a later import can still add them.
func (p *planner) dropRefused(ctx context.Context) error {
	collection, exists := p.entity.(*edit.Memories)
	if !exists || !p.file.SkipsInvalid() {
		return nil
	}
	check, err := collection.Checker(ctx)
	if err != nil {
		return fmt.Errorf("reading the collection's contract: %w", err)
	}
	p.file.Memories = slices.DeleteFunc(p.file.Memories, func(m source.Memory) bool {
		_, err := check(edit.Change{Action: client.Create, Key: m.Key, Value: edit.Value(m.Value)})
		return err != nil && ctx.Err() == nil && p.file.Skip(p.file.Errorf(m.Offset, "%w", err)) == nil
	})
	if len(p.file.Memories) == 0 {
		return fmt.Errorf("the collection refuses every entry: %s", p.file.Invalid[len(p.file.Invalid)-1])
	}
	return nil
}

// addChange plans the write of an entry: an update of old, or a create if that is nil.
func (p *planner) addChange(index int, old *item, held existing) error {
	m := p.file.Memories[index]
	c := edit.Change{Action: client.Create, Key: m.Key, Value: edit.Value(m.Value), At: m.At}
	e := entry{index: index, offset: m.Offset, key: m.Key, growth: storedBytes(m.Key, m.Value) + receiptBytes}
	if old == nil {
		p.target.Added++
	} else {
		p.target.Updated++
		c.Action, c.ID, c.Key = client.Update, old.id, ""
		e.growth = storedBytes(old.key, m.Value) + receiptBytes - old.bytes
	}
	wire := v1alpha1.Change{Action: c.Action, MemoryID: c.ID, Key: m.Key, Value: new(m.Value.Encode())}
	if wire.At = value.Timestamp(m.At); !m.ExpiresAt.IsZero() {
		seconds := int32(min(max(m.ExpiresAt.Unix()-time.Now().Unix(), 1), math.MaxInt32))
		c.TTL, wire.TTLSeconds = new(journal.Seconds(seconds)), &seconds
	}
	e.wire = wire
	var err error
	if held.check != nil {
		e.cost, err = held.check(c)
	}
	switch {
	case errors.Is(err, client.ErrDeclared):
		return p.file.Errorf(m.Offset, "%s", err.Error()) // The text says it all, and needs no reason in front.
	case err != nil:
		return p.file.Errorf(m.Offset, "%w", err)
	}
	if err := p.reserve(e); err != nil {
		return err
	}
	p.open.changes = append(p.open.changes, c)
	return nil
}

func (p *planner) readCollection(ctx context.Context) (held existing, err error) {
	m, exists := p.entity.(*edit.Memories)
	if !exists {
		return held, nil
	}
	if held.check, err = m.Checker(ctx); err != nil {
		return held, fmt.Errorf("reading the collection's contract: %w", err)
	}
	held.items, held.values = map[string]*item{}, map[string]int{}
	held.basis, err = m.Scan(ctx, func(stored edit.Item) {
		v := value.Value(stored.Value)
		digest := valueDigest(v)
		held.items[stored.ID] = &item{stored.ID, stored.Key, digest, storedBytes(stored.Key, v)}
		held.values[digest]++
	})
	return held, err
}

// find returns the item that an entry stands for, or nil if the collection has none.
func (e existing) find(m source.Memory) *item {
	if m.Key == "" || len(e.items) == 0 {
		return nil
	}
	return cmp.Or(e.items[m.ID], e.items[memories.KeyID(e.basis.ID, m.Key)])
}

func valueDigest(v value.Value) string { return value.Digest(value.Marshal(v)) }

func storedBytes(key string, v value.Value) int64 {
	return memories.Item{Key: key, Value: v}.Entry().Size() + idBytes
}
