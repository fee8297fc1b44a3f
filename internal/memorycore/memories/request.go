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
	return normalize(request, value.DecodeSubmitted)
}

// NormalizeUnsent is Normalize for a request that has not passed the API server yet, so that its numbers are exact.
func NormalizeUnsent(request v1alpha1.Request) (v1alpha1.Request, error) {
	return normalize(request, value.Decode)
}

type decoder func(v1alpha1.Value) (value.Value, error)

func normalize(request v1alpha1.Request, decode decoder) (v1alpha1.Request, error) {
	if len(request.Messages) > 0 || request.StartSegment != nil || journal.ErasesMessages(request) {
		return request, refusal.Invalid("", "a Memories takes changes, not messages, startSegment, redact or retract")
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
		var err error
		if changes[i], err = normalizeChange(change, decode); err != nil {
			return request, refusal.At("changes", i, err)
		}
	}
	request.Changes = changes
	return request, nil
}

func normalizeChange(c v1alpha1.Change, decode decoder) (_ v1alpha1.Change, err error) {
	if err := checkTarget(c); err != nil {
		return c, err
	}
	if err := value.CheckNote("reason", c.Reason, maxReasonBytes); err != nil {
		return c, err
	}
	remove := c.Action == v1alpha1.ActionDelete
	switch {
	case remove && c.Value != nil:
		return c, refusal.Invalid("value", "a delete takes no value")
	case remove && (c.TTLSeconds != nil || c.At != nil):
		return c, refusal.Invalid("", "a delete takes neither ttlSeconds nor at")
	case remove:
		return c, nil
	case c.Value == nil:
		return c, refusal.Invalid("value", "is required to %s an item", c.Action)
	case c.TTLSeconds != nil && *c.TTLSeconds < 0:
		return c, refusal.Invalid("ttlSeconds", "must not be negative; 0 removes the expiry")
	}
	v, err := decode(*c.Value)
	if err == nil {
		err = journal.CheckValueBytes(len(v.Content) + len(v.Metadata))
	}
	if err != nil {
		return c, refusal.Under("value", err)
	}
	c.Value = new(v.Encode())
	c.At, err = value.CheckAt(c.At)
	return c, err
}

// checkTarget checks how a change names its item.
func checkTarget(c v1alpha1.Change) error {
	create, put := c.Action == v1alpha1.ActionCreate, c.Action == v1alpha1.ActionPut
	switch {
	case !create && !put && c.Action != v1alpha1.ActionUpdate && c.Action != v1alpha1.ActionDelete:
		return refusal.Invalid("action", "must be create, update, delete or put")
	case create && c.MemoryID != "":
		return refusal.Invalid("memoryId", "a create gets its id from Mnemo; to choose a name, give a key")
	case create && c.IfMatch != "":
		return refusal.Invalid("ifMatch", "a create has no item to match")
	case put && c.Key == "":
		return refusal.Invalid("key", "must not be empty: a put names its item by that")
	case put && c.MemoryID != "":
		return refusal.Invalid("memoryId", "a put names its item by the key alone")
	case !create && (c.MemoryID == "") == (c.Key == ""):
		return refusal.Invalid("", "name the item to %s by either memoryId or key", c.Action)
	}
	if c.MemoryID != "" {
		if err := naming.CheckID("memoryId", c.MemoryID); err != nil {
			return err
		}
	}
	if err := journal.CheckETag(c.IfMatch); err != nil {
		return err
	}
	return value.CheckOptionalName("key", c.Key)
}

// target is the id that a change addresses, or "" for a create without a key.
func target(collection string, c v1alpha1.Change) string {
	if c.Key != "" {
		return KeyID(collection, c.Key)
	}
	return c.MemoryID
}
