package memories

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Input is everything that a write to a Memories depends on.
type Input struct {
	journal.Input
	Spec v1alpha1.MemoriesSpec
	// Items holds, by id, those of the Targets that exist.
	Items map[string]Item
	// Contracts holds those of the NeededContracts that exist.
	Contracts Contracts
	// NewID gives a new UUIDv7 at each call.
	NewID func() string
	// Done, if set, is closed when nobody waits for the write any longer.
	Done <-chan struct{}
}

// IDsToLookUp lists the ids of the items that a write must look up. It reads no others.
func IDsToLookUp(state *v1alpha1.State, spec v1alpha1.MemoriesSpec, requests []v1alpha1.Request) []string {
	var ids []string
	for _, key := range redeclaredKeys(state, spec) {
		ids = append(ids, KeyID(state.ID, key))
	}
	for _, request := range requests {
		if expiration := expirationOf(request); expiration != nil {
			ids = append(ids, expiration.MemoryIDs...)
		}
		for _, change := range request.Changes {
			if id := target(state.ID, change); id != "" {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// Write brings the state in line with spec and then runs the requests, all or nothing.
// It also returns warnings for the writer.
func Write(in Input) (*v1alpha1.State, []string, error) {
	shared, err := journal.Begin(in.Input)
	if err != nil {
		return nil, nil, err
	}
	items, budget := maps.Collect(maps.All(in.Items)), expression.NewBudget(contract.WriteBudget, in.Done)
	w := &write{Write: shared, items: items, contracts: in.Contracts, newID: in.NewID, budget: budget}
	if err := w.followContract(in.Spec.ContentContract); err != nil {
		return nil, nil, refusal.Under("spec.contentContract", err)
	}
	if err := w.declare(in.Spec.Items); err != nil {
		return nil, nil, err
	}
	state, err := w.Run(Normalize, w.execute)
	return state, w.Warnings, err
}

type write struct {
	*journal.Write
	// items holds the targets that exist, as the changes so far have left them.
	items     map[string]Item
	contracts Contracts
	newID     func() string
	budget    *expression.Budget
}

// execute is the journal.Executor of a Memories.
func (w *write) execute(request v1alpha1.Request) (journal.Effect, error) {
	if expiration := expirationOf(request); expiration != nil {
		return w.expire(*expiration), nil
	}
	var effect journal.Effect
	if err := w.checkRequestedContract(request.ContentContract); err != nil {
		return effect, err
	}
	touchedBy := map[string]int{}
	for i, change := range request.Changes {
		id := target(w.Next.ID, change)
		if id == "" {
			id = w.newID()
		}
		if earlier, twice := touchedBy[id]; twice {
			err := refusal.Invalid("", "changes[%d] has the same item; give each item one change", earlier)
			return effect, refusal.At("changes", i, err)
		}
		touchedBy[id] = i
		if err := w.executeChange(&effect, i, id, change); err != nil {
			return effect, refusal.At("changes", i, err)
		}
	}
	return effect, nil
}

func (w *write) executeChange(effect *journal.Effect, index int, id string, change v1alpha1.Change) error {
	field, name := "memoryId", id
	if change.Key != "" {
		field, name = "key", fmt.Sprintf("with key %q", change.Key)
	}
	old, exists := w.items[id]
	_, declared := w.Next.DeclaredItems[old.Key]
	switch {
	case declared:
		return refusal.New(v1alpha1.ReasonDeclared, field,
			"the manifest of Memories %q declares item %q; change it in spec.items", w.Subject.Name, old.Key)
	case exists && change.Action == v1alpha1.ActionCreate:
		return refusal.Invalid(field, "Memories %q already has an item %s; update it instead", w.Subject.Name, name)
	case !exists && change.Action != v1alpha1.ActionCreate && change.Action != v1alpha1.ActionPut:
		return refusal.New(v1alpha1.ReasonTargetNotFound, field, "no item %s in Memories %q", name, w.Subject.Name)
	case change.IfMatch != "" && (!exists || old.ETag() != change.IfMatch):
		return refusal.New(v1alpha1.ReasonBasisConflict, "ifMatch",
			"the item %s has changed or gone since that etag was read; read again and decide anew", name)
	case change.Action == v1alpha1.ActionDelete:
		w.remove(effect, index, old, change.Reason)
		return nil
	}
	v, err := value.Decode(*change.Value)
	if err != nil {
		return refusal.Under("value", err)
	}
	item := Item{ID: id, Key: change.Key, Value: v, At: value.TimeOf(change.At)}
	switch ttl := change.TTLSeconds; {
	case ttl == nil:
		item.ExpiresAt = old.ExpiresAt
	case *ttl > 0:
		item.ExpiresAt = value.Timestamp(w.Now).Add(journal.Seconds(*ttl))
	}
	return refusal.Under("value", w.put(effect, index, item, change.Reason))
}

// put creates the item or replaces its value. An equal value is checked too, but is no change
// unless it comes with another at or expiry.
func (w *write) put(effect *journal.Effect, index int, item Item, reason string) error {
	if err := w.checkContracts(item.Value); err != nil {
		return err
	}
	old, exists := w.items[item.ID]
	if exists && old.Value.Equal(item.Value) {
		item.At = cmp.Or(item.At, old.Happened()) // a renewal does not change when the value happened
		if item.At.Equal(old.Happened()) && item.ExpiresAt.Equal(old.ExpiresAt) {
			return nil
		}
	}
	effect.Steps++
	now := w.Now.UTC().Truncate(time.Second)
	change := v1alpha1.CommittedChange{CommandIndex: int32(index), MemoryID: item.ID, Reason: reason}
	if exists {
		item.Key, item.CreatedSequence, item.CreatedAt = old.Key, old.CreatedSequence, old.CreatedAt
		item.UpdatedAt = now
		change.Action = v1alpha1.ActionUpdate
		change.CreatedSequence, change.CreatedAt = old.CreatedSequence, value.Timestamp(old.CreatedAt)
		change.PreviousExpiresAt = value.Timestamp(old.ExpiresAt)
		effect.Bytes -= old.size()
	} else {
		item.CreatedSequence, item.CreatedAt = w.Next.Sequence+effect.Steps, now
		change.Action = v1alpha1.ActionCreate
		effect.Count++
	}
	change.Key, change.Value = item.Key, new(item.Value.Encode())
	change.At, change.ExpiresAt = value.Timestamp(item.At), value.Timestamp(item.ExpiresAt)
	effect.Bytes += item.size()
	effect.Commit.Changes = append(effect.Commit.Changes, change)
	w.items[item.ID] = item
	return nil
}

func (w *write) remove(effect *journal.Effect, index int, old Item, reason string) {
	effect.Steps++
	effect.Count--
	effect.Bytes -= old.size()
	effect.Commit.Changes = append(effect.Commit.Changes, v1alpha1.CommittedChange{
		CommandIndex: int32(index), Action: v1alpha1.ActionDelete, MemoryID: old.ID, Key: old.Key, Reason: reason,
		PreviousExpiresAt: value.Timestamp(old.ExpiresAt),
	})
	delete(w.items, old.ID)
}
