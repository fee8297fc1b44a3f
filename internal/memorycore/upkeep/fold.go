package upkeep

import (
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

const (
	// How long a fold waits for Records that cannot be written: less when writers or an erasure wait for the fold.
	recordPatience, urgentRecordPatience = 30 * time.Second, 5 * time.Second
	// erasingFoldGap is the least time between two folds that erase, so that deletes in quick succession share one.
	erasingFoldGap = time.Second
	// QuietPeriod is how long an entity goes without a commit before it is folded and marked as settled.
	// Both move its resourceVersion, which a writer may be holding.
	QuietPeriod = time.Minute
)

// MayFoldUnrecorded reports whether a needed fold has waited long enough for Records that cannot be written.
// The fold takes their commits out of the journal, so those Records are lost for good.
func MayFoldUnrecorded(state *v1alpha1.State, failingFor time.Duration) bool {
	if journal.IsFull(state) || journal.HasErasure(state.Journal) {
		return failingFor >= urgentRecordPatience
	}
	return failingFor >= recordPatience
}

// FoldDelay is how long a needed fold waits for further deletes, given the time since the last fold that erased.
func FoldDelay(state *v1alpha1.State, sinceErasingFold time.Duration) time.Duration {
	if sinceErasingFold >= erasingFoldGap || !journal.FoldMayWait(state) {
		return 0
	}
	return erasingFoldGap - sinceErasingFold
}

// QuietTimer tells when an entity has gone quiet, so that even a short journal is folded. Its zero value is ready.
type QuietTimer struct {
	// These are as last seen. A commit that only stores a receipt moves lastCommit and no sequence.
	sequence     int64
	lastCommit   time.Time
	historyLimit int

	ends    time.Time
	hasTurn bool
}

// Remaining is how much longer head must stay as it is: the quiet period, and then the wait for its turn among the
// idle entities. It calls reserveTurn for that wait, once a period. A commit or a new history limit starts the period
// again, and a fold does not.
func (t *QuietTimer) Remaining(head v1alpha1.Head, now time.Time, reserveTurn func() time.Duration) time.Duration {
	state := head.GetState()
	last, limit := lastCommit(state), records.Limit(head.GetSettings())
	committed := state.Sequence != t.sequence || !last.IsZero() && !last.Equal(t.lastCommit)
	if t.ends.IsZero() || committed || limit != t.historyLimit {
		*t = QuietTimer{sequence: state.Sequence, lastCommit: last, historyLimit: limit, ends: now.Add(QuietPeriod)}
	}
	if !t.hasTurn && !now.Before(t.ends) {
		t.ends, t.hasTurn = now.Add(reserveTurn()), true
	}
	return max(t.ends.Sub(now), 0)
}
