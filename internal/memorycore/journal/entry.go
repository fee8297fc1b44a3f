package journal

import (
	"slices"
	"strings"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Entry is an item, message, segment or receipt as the archive holds it.
type Entry struct {
	// Key is printable ASCII that needs no escaping in JSON.
	Key string
	// Value is one line of JSON. In an update, an empty Value removes the key.
	Value string
	// Erase, in an update, means that no Page in use may keep an earlier Value of the key.
	Erase bool
}

// Size is the length of the entry's line in a Page.
func (e Entry) Size() int64 {
	return int64(len(e.Key) + len(e.Value) + len(`["",]`+"\n"))
}

// Unreadable is the error for an entry that passed its Page's digest but makes no sense.
func (e Entry) Unreadable(cause error) error {
	return refusal.New(v1alpha1.ReasonCorrupt, "", "the archive's entry %.60q cannot be read: %v", e.Key, cause)
}

// Latest sorts updates by key and keeps the last of each. An earlier Erase still holds.
func Latest(updates []Entry) []Entry {
	sorted := slices.Clone(updates)
	slices.SortStableFunc(sorted, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	latest := sorted[:0]
	for _, update := range sorted {
		if last := len(latest) - 1; last >= 0 && latest[last].Key == update.Key {
			update.Erase = update.Erase || latest[last].Erase
			latest = latest[:last]
		}
		latest = append(latest, update)
	}
	return latest
}
