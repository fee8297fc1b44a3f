package upkeep

import (
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

// orphanGrace is how long Pages and Records wait for a head. A restore may create the head last.
const orphanGrace = 24 * time.Hour

// Stock is what is stored under one entity's owner label.
type Stock struct{ Pages, Records Tally }

// Tally counts objects of one kind.
type Tally struct {
	Count int
	// Newest is when the last of them was created.
	Newest time.Time
}

// Add counts an object.
func (t *Tally) Add(created time.Time) {
	t.Count++
	if created.After(t.Newest) {
		t.Newest = created
	}
}

// IsAbandoned reports whether a stock that has no head may be deleted. A restore that is still running adds to it.
func (s Stock) IsAbandoned(now time.Time) bool {
	return now.Sub(s.Pages.Newest) >= orphanGrace && now.Sub(s.Records.Newest) >= orphanGrace
}

// Matches reports whether the stock is what head says it is. If not, a Page may be missing, or a restore or a
// former leader may have added objects, or Records that were kept for their children may be free to go.
func (s Stock) Matches(head v1alpha1.Head) bool {
	mark := LastMark(head)
	return IsSettled(head) && s.Pages.Count == int(mark.Pages) &&
		s.Records.Count <= records.Limit(head.GetSettings()) && !s.Records.Newest.After(mark.Time.Time)
}
