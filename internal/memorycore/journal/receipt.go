package journal

import (
	"encoding/json"
	"fmt"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// ReceiptPrefix starts the archive key of every receipt.
const ReceiptPrefix = "r/"

// StoredReceipt is what an entity keeps of a fixed request for as long as it exists.
type StoredReceipt struct {
	Operation v1alpha1.Operation `json:"operation"`
	// Digest stands for the request, so that a delete leaves none of its text.
	Digest  string           `json:"digest"`
	Receipt v1alpha1.Receipt `json:"receipt"`
}

// ReceiptOf is the receipt of any commit of the entity with this id.
func ReceiptOf(id string, commit v1alpha1.Commit) v1alpha1.Receipt {
	receipt := v1alpha1.Receipt{ID: id, StartSequence: commit.StartSequence, Sequence: commit.Sequence}
	for _, change := range commit.Changes {
		changed := v1alpha1.ReceiptChange{CommandIndex: change.CommandIndex, MemoryID: change.MemoryID}
		receipt.Changes = append(receipt.Changes, changed)
	}
	if commit.Start != nil {
		receipt.Start, receipt.Count = new(*commit.Start), new(int64(len(commit.Messages)))
	}
	return receipt
}

// storedReceiptOf is what is kept of a commit that has an operation.
func storedReceiptOf(id string, commit v1alpha1.Commit) StoredReceipt {
	return StoredReceipt{Operation: *commit.Operation, Digest: commit.Digest, Receipt: ReceiptOf(id, commit)}
}

// RecentReceipt looks for an operation's receipt in the journal.
func RecentReceipt(state *v1alpha1.State, op v1alpha1.Operation) (StoredReceipt, bool) {
	for _, commit := range state.Journal {
		if commit.Operation != nil && *commit.Operation == op {
			return storedReceiptOf(state.ID, commit), true
		}
	}
	return StoredReceipt{}, false
}

// Matches refuses any request but the one that the receipt was made for.
func (s StoredReceipt) Matches(digest string) error {
	if digest == s.Digest {
		return nil
	}
	return &refusal.Error{
		Reason: v1alpha1.ReasonOperationConflict, Field: "operation", Receipt: &s.Receipt,
		Message: fmt.Sprintf("%q at %q was used for a different request, which reached sequence %d; "+
			"send that request unchanged, or use a new operation",
			s.Operation.ContextID, s.Operation.Position, s.Receipt.Sequence),
	}
}

// ReceiptKey is the archive key of an operation's receipt.
func ReceiptKey(op v1alpha1.Operation) string {
	return ReceiptPrefix + value.Digest(op.ContextID+"\x00"+op.Position)
}

// Entry is the receipt as the archive holds it, without the id that all of an entity's receipts share.
func (s StoredReceipt) Entry() Entry {
	s.Receipt.ID = ""
	return Entry{Key: ReceiptKey(s.Operation), Value: value.Marshal(s)}
}

// ParseReceipt is the inverse of Entry, for the entity with this id.
func ParseReceipt(id string, entry Entry) (StoredReceipt, error) {
	var stored StoredReceipt
	if err := json.Unmarshal([]byte(entry.Value), &stored); err != nil {
		return stored, entry.Unreadable(err)
	}
	stored.Receipt.ID = id
	return stored, nil
}

// ReceiptEntries is what a fold of commits adds to the archive's receipts.
func ReceiptEntries(commits []v1alpha1.Commit) []Entry {
	var entries []Entry
	for _, commit := range commits {
		if commit.Operation != nil {
			entries = append(entries, storedReceiptOf("", commit).Entry())
		}
	}
	return entries
}
