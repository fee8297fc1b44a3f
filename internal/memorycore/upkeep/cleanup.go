package upkeep

import (
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

const (
	// arrivalPeriod is how long after a restored head the rest of its backup is expected to arrive.
	arrivalPeriod     = time.Hour
	firstArrivalCheck = 10 * time.Second
	// backlogPatience is how long an erasure waits for the rest of the items that are due.
	backlogPatience = 30 * time.Second
)

// Erasure is how far an entity's deleted text has been erased from its unused Pages and its Records.
type Erasure struct {
	// Fold is the fold up to which every delete is erased.
	Fold int64
	// Unfolded is the sequence of the last delete that was erased, as far as it can be, while its fold was failing.
	Unfolded int64
	// NextArrivalCheck is when to look again for objects of a backup that hold deleted text.
	NextArrivalCheck time.Time
}

// Cleanup says what one pass of the cleanup has to do, beyond the sweeping and pruning that follow any fold.
type Cleanup struct {
	// Erase is set when a fold has taken in a delete whose text may still be in unused Pages and in Records.
	Erase bool
	// EraseUnfolded is set when a delete cannot be folded. Records and unused Pages need not wait for that.
	EraseUnfolded bool
	// Grace is how long unused Pages stay. It is zero when they may hold the text of that unfolded delete,
	// or a fold is waiting for the room that they take. A reader that misses one can start again.
	Grace time.Duration
	// CheckArrivals is set when it is time to list the Pages and Records, in case a restore has brought more.
	CheckArrivals bool
}

// Plan decides about the next pass. If that is to check for arrivals, it also schedules the check after it.
func (e *Erasure) Plan(head v1alpha1.Head, found conditions.Findings, grace time.Duration, now time.Time) Cleanup {
	state := head.GetState()
	plan := Cleanup{
		Erase:         state.ErasedByFold > e.Fold,
		EraseUnfolded: found.FoldProblem().Exists() && journal.LastErasure(state.Journal) > e.Unfolded,
	}
	if !plan.EraseUnfolded && found.Folding.Reason != conditions.ReasonPagesRefused {
		plan.Grace = grace
	}
	plan.CheckArrivals = AwaitsArrivals(head, now) && (plan.Erase || !now.Before(e.NextArrivalCheck))
	if plan.CheckArrivals {
		// Each pause is as long as the head is old, so the pauses double.
		e.NextArrivalCheck = now.Add(max(now.Sub(head.GetCreationTimestamp().Time), firstArrivalCheck))
	}
	return plan
}

// AwaitsBacklog reports whether an erasure should wait, because more items are about to expire than one commit takes.
// Each batch can touch every Record, so erasing after each would rewrite all of them again and again.
// An ordinary delete ends the wait, and so does a fold that fails.
func AwaitsBacklog(state *v1alpha1.State, catalog *records.Catalog, found conditions.Findings, now time.Time) bool {
	since := catalog.BatchesSince(memories.ExpiryBatch)
	return now.Sub(since) < backlogPatience && memories.HasDue(state, now) &&
		catalog.Covers(state) && !found.FoldProblem().Exists()
}

// AwaitsArrivals reports whether a restore that is still running could bring back text that has been erased.
func AwaitsArrivals(head v1alpha1.Head, now time.Time) bool {
	state := head.GetState()
	return state.RestoredAt > 0 && state.ErasedByFold > 0 && now.Sub(head.GetCreationTimestamp().Time) < arrivalPeriod
}
