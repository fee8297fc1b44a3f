package memories

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Beside each item that expires, the archive holds an entry x/<time>/<id>. These sort by time, so the items that are
// due are found without a scan. Each fold copies the first time to state.firstExpiry, so that the head alone shows
// when to look.

// ExpiryPrefix starts the archive key of every expiry.
const ExpiryPrefix = "x/"

// Expiry says when an item is deleted.
type Expiry struct {
	At time.Time
	ID string
}

// Entry is the expiry as the archive holds it. The key says it all.
func (e Expiry) Entry() journal.Entry {
	return journal.Entry{Key: fmt.Sprintf("%s%012d/%s", ExpiryPrefix, e.At.Unix(), e.ID), Value: "0"}
}

// ParseExpiry is the inverse of Entry.
func ParseExpiry(entry journal.Entry) (Expiry, error) {
	digits, id, _ := strings.Cut(strings.TrimPrefix(entry.Key, ExpiryPrefix), "/")
	seconds, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return Expiry{}, entry.Unreadable(err)
	}
	return Expiry{At: time.Unix(seconds, 0).UTC(), ID: strings.Clone(id)}, nil
}

// IsDue reports whether the item may be deleted.
func (e Expiry) IsDue(now time.Time) bool {
	return !e.At.IsZero() && !now.Before(journal.Deadline(e.At))
}

// Expiry is the item's. Its time is zero if the item stays.
func (item Item) Expiry() Expiry { return Expiry{At: item.ExpiresAt, ID: item.ID} }

// size is what the item takes in the archive, with its expiry.
func (item Item) size() int64 {
	if item.ExpiresAt.IsZero() {
		return item.Entry().Size()
	}
	return item.Entry().Size() + item.Expiry().Entry().Size()
}

// expiryUpdates is what a change does to the archive's expiries.
func expiryUpdates(change v1alpha1.CommittedChange) (updates []journal.Entry) {
	before, after := change.PreviousExpiresAt, change.ExpiresAt
	if before.Equal(after) {
		return nil
	}
	if before != nil {
		updates = append(updates, journal.Entry{Key: Expiry{before.Time, change.MemoryID}.Entry().Key})
	}
	if after != nil {
		updates = append(updates, Expiry{after.Time, change.MemoryID}.Entry())
	}
	return updates
}

// NextExpiry is a time before which no item expires, or false if none ever does.
// It is exact once the journal is folded. Until then, the item with that time may have been renewed.
func NextExpiry(state *v1alpha1.State) (time.Time, bool) {
	next := state.FirstExpiry
	for _, commit := range state.Journal {
		for _, change := range commit.Changes {
			if next == nil || change.ExpiresAt.Before(next) {
				next = change.ExpiresAt
			}
		}
	}
	return value.TimeOf(next), next != nil
}

const (
	// ExpiryBatch is the number of items that one commit deletes. It leaves half of the journal to other writers.
	ExpiryBatch = 500
	// expiryBacklog bounds the due items that are read to choose a batch.
	expiryBacklog = 20_000
	// expiryGathering is how long due items wait for others, if they make a whole batch together.
	expiryGathering = 2 * time.Second
)

// HasDue reports whether an item may be due.
func HasDue(state *v1alpha1.State, now time.Time) bool {
	next, _ := NextExpiry(state)
	return Expiry{At: next}.IsDue(now)
}

// NextExpiration chooses the items to delete now, from an entity's expiries in their order. If there are none,
// it returns when to ask again, or zero. It takes the lowest ids: neighbours share Pages, so that a backlog costs
// each Page one rewrite, and not one for each batch.
func NextExpiration(expiries iter.Seq2[Expiry, error], now time.Time) (*v1alpha1.Expiration, time.Time, error) {
	var soon []Expiry
	for expiry, err := range expiries {
		if err != nil {
			return nil, now, err
		}
		distant := len(soon) > 0 && expiry.At.Sub(soon[0].At) > expiryGathering
		if len(soon) == expiryBacklog || distant && !expiry.IsDue(now) {
			break
		}
		soon = append(soon, expiry)
	}
	if len(soon) == 0 {
		return nil, time.Time{}, nil
	}
	awaited := soon[0]
	if len(soon) >= ExpiryBatch {
		awaited = soon[len(soon)-1]
	}
	if !awaited.IsDue(now) {
		return nil, journal.Deadline(awaited.At), nil
	}
	var due []string
	for _, expiry := range soon {
		if expiry.IsDue(now) {
			due = append(due, expiry.ID)
		}
	}
	slices.Sort(due)
	return &v1alpha1.Expiration{At: *value.Timestamp(now), MemoryIDs: due[:min(len(due), ExpiryBatch)]}, now, nil
}

// expirationOf returns what a request of the manager asks to expire, or nil.
func expirationOf(request v1alpha1.Request) *v1alpha1.Expiration {
	return cmp.Or(request.Manager, &v1alpha1.ManagerRequest{}).Expire
}

// expire deletes those of the items that are still due. Deciding that here, in the write, is what lets a renewal win.
func (w *write) expire(expiration v1alpha1.Expiration) journal.Effect {
	effect := journal.Effect{Unattended: true}
	for i, id := range expiration.MemoryIDs {
		if item := w.items[id]; item.Expiry().IsDue(expiration.At.Time) {
			w.remove(&effect, i, item, "expired")
		}
	}
	return effect
}
