package memories

import (
	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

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
