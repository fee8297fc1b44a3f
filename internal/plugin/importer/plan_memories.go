package importer

import (
	"context"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// holdings is what an import must know of a collection. Values are kept as digests.
type holdings struct {
	state     v1alpha1.State
	items     map[string]holding
	values    map[string]int
	contracts []*contract.Contract
}

type holding struct{ key, digest string }

func (p planner) planMemories(ctx context.Context, target *Target, snapshot *storage.Snapshot) error {
	all := p.file.Memories
	b := batcher{target: target, source: p.file.source}
	digests := make([]string, len(all))
	for i, m := range all {
		digests[i] = value.Digest(value.Marshal(m.Value))
		b.prefixes = b.prefixes.add(digests[i] + m.Key)
	}
	done, err := b.prefixes.imported(ctx, snapshot)
	if target.Skipped = done; err != nil || done == len(all) {
		return err
	}
	held, err := p.readHoldings(ctx, snapshot)
	if err != nil {
		return err
	}
	var keyless int
	var repeats []int
	for i, m := range all {
		id, old := held.find(m)
		repeat := m.Key == "" && held.values[digests[i]] > 0
		if repeat {
			held.values[digests[i]]--
		}
		if i < done {
			continue
		}
		if old.digest == digests[i] || repeat && p.duplicates == DuplicatesSkip {
			target.Skipped++
			continue
		}
		if m.Key == "" {
			keyless++
		}
		if repeat {
			repeats = append(repeats, m.offset)
		}
		if _, declared := held.state.DeclaredItems[old.key]; declared {
			return b.source.errorAt(m.offset, fmt.Errorf("the manifest of Memories %q declares item %q; change it in spec.items", p.ref.Name, old.key))
		}
		if err := b.addChange(ctx, i, change{m, id}, held.contracts); err != nil {
			return err
		}
	}
	b.close(len(all))
	if len(repeats) == 0 {
		return nil
	}
	return p.refuseEditedCopy(len(repeats), keyless, repeats[0], "pass --duplicates=skip to add only the others, or --duplicates=add")
}

// find returns the id of the item that an entry stands for, or "" if the collection has none.
func (h *holdings) find(m Memory) (string, holding) {
	if m.Key == "" || len(h.items) == 0 {
		return "", holding{}
	}
	for _, id := range []string{m.id, memories.KeyID(h.state.ID, m.Key)} {
		if item, found := h.items[id]; found {
			return id, item
		}
	}
	return "", holding{}
}

func (b *batcher) addChange(ctx context.Context, index int, c change, contracts []*contract.Contract) error {
	budget := expression.NewBudget(contract.WriteBudget, ctx.Done())
	for _, checks := range contracts {
		if err := checks.Check(c.Value, budget); err != nil {
			return b.source.errorAt(c.offset, err)
		}
	}
	open, err := b.reserve(entry{
		index: index, offset: c.offset, cost: contract.WriteBudget - budget.Left(),
		wire:   v1alpha1.Change{Action: v1alpha1.ActionCreate, Key: c.Key, MemoryID: c.update, Value: new(c.Value.Encode())},
		stored: memories.Item{Key: c.Key, Value: c.Value}.Entry().Size() + perItemBytes,
	})
	if err != nil {
		return err
	}
	open.memories = append(open.memories, c)
	if c.update == "" {
		b.target.Added++
	} else {
		b.target.Updated++
	}
	return nil
}

// perItemBytes is an item's id and sequence, and its line in the receipt.
const perItemBytes = 120

func (p planner) readHoldings(ctx context.Context, snapshot *storage.Snapshot) (*holdings, error) {
	held := &holdings{items: map[string]holding{}, values: map[string]int{}}
	if snapshot == nil {
		return held, nil
	}
	held.state = *snapshot.State
	var pins []*v1alpha1.PinnedContract
	for _, pin := range memories.Pins(snapshot.State) {
		pins = append(pins, &pin)
	}
	contracts, err := p.store.Contracts(ctx, p.ref.Namespace, pins...)
	if err == nil {
		held.contracts, err = contracts.AllPinned(snapshot.State)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the collection's contract: %w", err)
	}
	if err := snapshot.Prefetch(ctx); err != nil {
		return nil, err
	}
	for item, err := range snapshot.Items(ctx) {
		if err != nil {
			return nil, err
		}
		digest := value.Digest(value.Marshal(item.Value))
		held.items[item.ID] = holding{item.Key, digest}
		held.values[digest]++
	}
	return held, nil
}
