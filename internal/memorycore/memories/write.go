package memories

import (
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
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
		for _, change := range request.Changes {
			if id := target(state.ID, change); id != "" {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// Write brings the state in line with spec and then runs the requests, all or nothing.
// It also returns warnings for whoever wrote the spec.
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
	warnings, err := w.declare(in.Spec.Items)
	if err != nil {
		return nil, nil, err
	}
	state, err := w.Run(Normalize, w.execute)
	return state, warnings, err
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
	case !exists && change.Action != v1alpha1.ActionCreate:
		return refusal.New(v1alpha1.ReasonTargetNotFound, field, "no item %s in Memories %q", name, w.Subject.Name)
	case change.Action == v1alpha1.ActionDelete:
		w.remove(effect, index, old, change.Reason)
		return nil
	}
	v, err := value.Decode(*change.Value)
	if err == nil {
		err = w.put(effect, index, Item{ID: id, Key: change.Key, Value: v}, change.Reason)
	}
	return refusal.Under("value", err)
}

// put creates the item or replaces its value. An equal value is checked too, but is no change.
func (w *write) put(effect *journal.Effect, index int, item Item, reason string) error {
	if err := w.checkContracts(item.Value); err != nil {
		return err
	}
	old, exists := w.items[item.ID]
	if exists && old.Value.Equal(item.Value) {
		return nil
	}
	effect.Steps++
	now := w.Now.UTC().Truncate(time.Second)
	change := v1alpha1.CommittedChange{CommandIndex: int32(index), MemoryID: item.ID, Reason: reason}
	if exists {
		item.Key, item.CreatedSequence, item.CreatedAt = old.Key, old.CreatedSequence, old.CreatedAt
		item.UpdatedAt = now
		change.Action = v1alpha1.ActionUpdate
		change.CreatedSequence, change.CreatedAt = old.CreatedSequence, &metav1.Time{Time: old.CreatedAt}
		effect.Bytes -= old.Entry().Size()
	} else {
		item.CreatedSequence, item.CreatedAt = w.Next.Sequence+effect.Steps, now
		change.Action = v1alpha1.ActionCreate
		effect.Count++
	}
	change.Key, change.Value = item.Key, new(item.Value.Encode())
	effect.Bytes += item.Entry().Size()
	effect.Commit.Changes = append(effect.Commit.Changes, change)
	w.items[item.ID] = item
	return nil
}

func (w *write) remove(effect *journal.Effect, index int, old Item, reason string) {
	effect.Steps++
	effect.Count--
	effect.Bytes -= old.Entry().Size()
	effect.Commit.Changes = append(effect.Commit.Changes, v1alpha1.CommittedChange{
		CommandIndex: int32(index), Action: v1alpha1.ActionDelete, MemoryID: old.ID, Key: old.Key, Reason: reason,
	})
	delete(w.items, old.ID)
}

const maxReasonBytes = 4096

// Normalize checks the parts of a request that are particular to Memories, and puts its values in their stored form.
func Normalize(request v1alpha1.Request) (v1alpha1.Request, error) {
	if len(request.Messages) > 0 || request.StartSegment != nil {
		return request, refusal.Invalid("", "a Memories takes changes, not messages or startSegment")
	}
	if request.ContentContract != nil {
		if err := contract.CheckReference(*request.ContentContract); err != nil {
			return request, refusal.Under("contentContract", err)
		}
	}
	if err := journal.CheckBatch("changes", len(request.Changes)); err != nil {
		return request, err
	}
	changes := make([]v1alpha1.Change, len(request.Changes))
	for i, change := range request.Changes {
		if err := checkChange(change); err != nil {
			return request, refusal.At("changes", i, err)
		}
		if change.Value != nil {
			v, err := value.DecodeSubmitted(*change.Value)
			if err != nil {
				return request, refusal.At("changes", i, refusal.Under("value", err))
			}
			change.Value = new(v.Encode())
		}
		changes[i] = change
	}
	request.Changes = changes
	return request, nil
}

func checkChange(c v1alpha1.Change) error {
	create, remove := c.Action == v1alpha1.ActionCreate, c.Action == v1alpha1.ActionDelete
	switch {
	case !create && !remove && c.Action != v1alpha1.ActionUpdate:
		return refusal.Invalid("action", "must be create, update or delete")
	case create && c.MemoryID != "":
		return refusal.Invalid("memoryId", "a create gets its id from Mnemo; to choose a name, give a key")
	case !create && (c.MemoryID == "") == (c.Key == ""):
		return refusal.Invalid("", "name the item to %s by either memoryId or key", c.Action)
	case remove && c.Value != nil:
		return refusal.Invalid("value", "a delete takes no value")
	case !remove && c.Value == nil:
		return refusal.Invalid("value", "is required to %s an item", c.Action)
	}
	if c.MemoryID != "" {
		if err := naming.CheckID("memoryId", c.MemoryID); err != nil {
			return err
		}
	}
	if err := value.CheckOptionalName("key", c.Key); err != nil {
		return err
	}
	return value.CheckNote("reason", c.Reason, maxReasonBytes)
}

// target is the id that a change addresses, or "" for a create without a key.
func target(collection string, c v1alpha1.Change) string {
	if c.Key != "" {
		return KeyID(collection, c.Key)
	}
	return c.MemoryID
}
