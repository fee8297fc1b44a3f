// Package upkeep decides what the manager still has to do for an entity, and which of its objects may go.
package upkeep

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

// Mark returns the settled mark which says that head, whose journal is empty, has this many Pages and no upkeep left.
// OldestRecord is the time of its oldest Record, which matters only if they have a TTL.
func Mark(head v1alpha1.Head, pages int, oldestRecord, now time.Time) v1alpha1.Settled {
	mark := v1alpha1.Settled{
		UID:          string(head.GetUID()),
		Fold:         naming.FoldNumber(head.GetState().Root),
		HistoryLimit: int32(records.Limit(head.GetSettings())),
		Pages:        int32(pages),
		Time:         metav1.NewTime(now).Rfc3339Copy(),
	}
	if ttl := records.TTLSeconds(head.GetSettings()); ttl > 0 {
		mark.HistoryTTLSeconds, mark.OldestRecord = ttl, metav1.NewTime(oldestRecord)
	}
	return mark
}

// Describes reports whether a mark still holds for head. A commit fills the journal, and only a fold empties it
// again, so an empty journal under the same fold proves that nothing was written since.
func Describes(mark v1alpha1.Settled, head v1alpha1.Head) bool {
	state := head.GetState()
	return mark.UID == string(head.GetUID()) && !state.Restoring && len(state.Journal) == 0 &&
		mark.Fold == naming.FoldNumber(state.Root) && int(mark.HistoryLimit) == records.Limit(head.GetSettings()) &&
		mark.HistoryTTLSeconds == records.TTLSeconds(head.GetSettings())
}

// LastMark is the mark in head's status, or the zero mark. Even an outdated mark shows how far the upkeep got.
func LastMark(head v1alpha1.Head) v1alpha1.Settled {
	if mark := head.GetStatus().Settled; mark != nil && mark.UID == string(head.GetUID()) {
		return *mark
	}
	return v1alpha1.Settled{}
}

// IsSettled reports whether head alone shows that there is nothing to record, fold, erase, sweep or prune.
// An entity that was never written to needs no mark.
func IsSettled(head v1alpha1.Head) bool {
	state := head.GetState()
	return state.Root == "" && len(state.Journal) == 0 && !state.Restoring || Describes(LastMark(head), head)
}

// Urgency says how soon a new leader must attend to a head.
type Urgency int

// The degrees of urgency.
const (
	// Marked is for a head that its mark describes, and that costs no request.
	Marked Urgency = iota
	// Idle is for one that nobody is waiting on.
	Idle
	// Interrupted is for one whose last leader may have stopped before an erasure, a Record or a first status.
	Interrupted
	// Busy is for one whose fold, and so a writer or a delete, is waiting.
	Busy
)

// UrgencyOf judges a head that a new leader finds. A commit after recent may still lack its Record.
func UrgencyOf(head v1alpha1.Head, recent time.Time) Urgency {
	state := head.GetState()
	switch {
	case Describes(LastMark(head), head):
		return Marked
	case journal.NeedsFold(state, records.Limit(head.GetSettings())):
		return Busy
	case state.ErasedByFold > LastMark(head).Fold, lastCommit(state).After(recent),
		len(head.GetStatus().Conditions) == 0:
		return Interrupted
	}
	return Idle
}

// lastCommit is the time of the journal's last commit, or zero if it is empty.
func lastCommit(state *v1alpha1.State) time.Time {
	if len(state.Journal) == 0 {
		return time.Time{}
	}
	return state.Journal[len(state.Journal)-1].Time.Time
}

// orphanGrace is how long Pages and Records wait for a head. A restore may create the head last.
const orphanGrace = 24 * time.Hour

// Stock is what is stored under one entity's owner label.
type Stock struct {
	Pages, Records Tally
	// InBucket is how many of the Pages are in the bucket, and FirstStay the lowest state.stay among their keys.
	InBucket  int
	FirstStay int64
}

// AddInBucket counts a Page in the bucket.
func (s *Stock) AddInBucket(created time.Time, stay int64) {
	if s.InBucket == 0 || stay < s.FirstStay {
		s.FirstStay = stay
	}
	s.InBucket++
	s.Pages.Add(created)
}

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

// IsMisplaced reports whether some Pages are in the other place, as a backup that was taken during a move leaves them,
// and no move is going to remove them.
func (s Stock) IsMisplaced(state *v1alpha1.State) bool {
	elsewhere := s.InBucket > 0 && (state.Bucket == "" || s.FirstStay < state.Stay) ||
		state.Bucket != "" && s.Pages.Count > s.InBucket
	return elsewhere && !state.Moving && journal.CheckUsable(state) == nil
}

// Matches reports whether the stock is what head says it is. If not, a Page may be missing, or a restore or a
// former leader may have added objects, or Records that were kept for their children may be free to go.
func (s Stock) Matches(head v1alpha1.Head) bool {
	mark := LastMark(head)
	return IsSettled(head) && s.Pages.Count == int(mark.Pages) &&
		s.Records.Count <= records.Limit(head.GetSettings()) && !s.Records.Newest.After(mark.Time.Time)
}
