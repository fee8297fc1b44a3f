// Package memories holds the rules of a Memories: items, batches of changes, declared items and contracts.
package memories

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// ItemPrefix starts the archive key of every item.
const ItemPrefix = "i/"

// Item is one memory.
type Item struct {
	ID    string
	Key   string
	Value value.Value
	// CreatedSequence orders items. It also tells an item from a deleted one with the same key, and so the same id.
	CreatedSequence int64
	CreatedAt       time.Time
	// UpdatedAt is zero until the first update.
	UpdatedAt time.Time
	// At is zero unless a writer gave it. Happened fills in the default.
	At time.Time
	// ExpiresAt is zero for an item that stays.
	ExpiresAt time.Time
}

// Happened is the item's at, which by default is the time of its last change.
func (item Item) Happened() time.Time { return cmp.Or(item.At, item.UpdatedAt, item.CreatedAt) }

// ETag changes with the item, and with nothing else. It is derived, so that it costs no storage.
func (item Item) ETag() string { return item.Entry().ETag() }

// line is an Item as a Page stores it. A Page's data is one string, in which no tool alters a number or a null,
// so the value needs only value.Armor, and not value.Encode.
type line struct {
	Key string `json:"key,omitempty"`
	value.Value
	CreatedSequence int64     `json:"createdSequence"`
	CreatedAt       time.Time `json:"createdAt"`
	UpdatedAt       time.Time `json:"updatedAt,omitzero"`
	At              time.Time `json:"at,omitzero"`
	ExpiresAt       time.Time `json:"expiresAt,omitzero"`
}

// KeyID is the id of the item with this key in the collection with this id, so that finding it needs no index.
func KeyID(collection, key string) string {
	namespace, _ := uuid.Parse(collection) // a state's id is checked when it is made or restored
	return uuid.NewSHA1(namespace, []byte(key)).String()
}

// Entry is the item as the archive holds it.
func (item Item) Entry() journal.Entry {
	stored := line{
		item.Key, item.Value, item.CreatedSequence,
		item.CreatedAt.UTC(), item.UpdatedAt.UTC(), item.At.UTC(), item.ExpiresAt.UTC(),
	}
	return journal.Entry{Key: ItemPrefix + item.ID, Value: value.Armor(value.Marshal(stored))}
}

// ParseItem is the inverse of Entry.
func ParseItem(entry journal.Entry) (Item, error) {
	var stored line
	err := json.Unmarshal([]byte(entry.Value), &stored)
	if err == nil {
		stored.Metadata, err = value.Unarmor(stored.Metadata)
	}
	if err != nil {
		return Item{}, entry.Unreadable(err)
	}
	id := strings.Clone(strings.TrimPrefix(entry.Key, ItemPrefix)) // without a copy, the id keeps its whole Page alive
	return Item{
		id, stored.Key, stored.Value, stored.CreatedSequence,
		stored.CreatedAt, stored.UpdatedAt, stored.At, stored.ExpiresAt,
	}, nil
}

// After is the item as change i of a commit left it, or nil if that change deleted it.
func After(commit v1alpha1.Commit, i int) (*Item, error) {
	change := commit.Changes[i]
	if change.Action == v1alpha1.ActionDelete {
		return nil, nil
	}
	if change.Value == nil || change.Action == v1alpha1.ActionUpdate && change.CreatedAt == nil {
		return nil, refusal.New(v1alpha1.ReasonCorrupt, "", "the journal's commit %d is incomplete", commit.Sequence)
	}
	v, err := value.Decode(*change.Value)
	if err != nil {
		return nil, refusal.New(v1alpha1.ReasonCorrupt, "",
			"the journal's commit %d cannot be read: %v", commit.Sequence, err)
	}
	at, sequence := commit.Time.UTC().Truncate(time.Second), commit.StartSequence+int64(i)+1
	item := Item{ID: change.MemoryID, Key: change.Key, Value: v, CreatedSequence: sequence, CreatedAt: at}
	item.At, item.ExpiresAt = value.TimeOf(change.At), value.TimeOf(change.ExpiresAt)
	if change.Action == v1alpha1.ActionUpdate {
		item.CreatedSequence, item.CreatedAt, item.UpdatedAt = change.CreatedSequence, change.CreatedAt.UTC(), at
	}
	return &item, nil
}

// Entries is what a fold of commits changes in the archive's items and their expiries, in the order of the commits.
func Entries(commits []v1alpha1.Commit) ([]journal.Entry, error) {
	var entries []journal.Entry
	for _, commit := range commits {
		for i, change := range commit.Changes {
			item, err := After(commit, i)
			if err != nil {
				return nil, err
			}
			entry := journal.Entry{Key: ItemPrefix + change.MemoryID, Erase: true}
			if item != nil {
				entry = item.Entry()
			}
			entries = append(append(entries, entry), expiryUpdates(change)...)
		}
	}
	return entries, nil
}
