// Package budget decides whether etcd has room for a write.
//
// etcd holds the objects that exist, and until it compacts also the versions that were replaced or deleted.
// One limit is on stored bytes and one on replaced bytes. Stored, replaced and deleted bytes together must fit in the
// sum of the two. A delete only turns stored bytes into deleted ones, so it is never refused and makes nobody wait.
package budget

import (
	"fmt"
	"slices"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// LimitAnnotation lets a client learn the manager's --max-entity-bytes. When a dry run of a write to a head
// has this annotation with an empty value, the answer has the limit there, in decimal.
const LimitAnnotation = "mnemo.dev/max-entity-bytes"

// Usage is bytes in etcd: those that something has, or those that a write would add.
type Usage struct {
	// Stored is the size of objects that exist.
	Stored int64
	// Replaced and Deleted are the sizes of the versions that were replaced, and deleted, within the window.
	Replaced, Deleted int64
}

// Plus is the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{u.Stored + other.Stored, u.Replaced + other.Replaced, u.Deleted + other.Deleted}
}

// Held is all that etcd holds.
func (u Usage) Held() int64 { return u.Stored + u.Replaced + u.Deleted }

// Limits is what all namespaces together may have.
type Limits struct {
	// Stored and Replaced bound those parts of the Usage.
	Stored, Replaced int64
	// Window is how long etcd keeps a replaced version.
	Window time.Duration
}

// Held bounds all that etcd holds.
func (l Limits) Held() int64 { return l.Stored + l.Replaced }

// Standing is what etcd holds for all namespaces, and for the one that wants to write.
type Standing struct{ Total, Own Usage }

// Share is how many times the room that is still free a namespace may have.
//
// This works for any number of namespaces. With a limit of 1,000 and a share of 3, a namespace that is alone stops at
// 750, when 250 are free. A second one stops at 187, when 63 are free, and a small one still has room after both.
type Share int64

// The shares of writers, and of stored Views and vectors, which give way first.
const (
	Writers Share = 3
	Views   Share = 2
)

// Every namespace may have 1/floorPart of each limit, however much the others have.
// To leave room for that, the ceiling on all that etcd holds is 1/reservePart above the limits.
const (
	floorPart   = 64
	reservePart = 8
)

// allows reports whether a namespace may have own bytes of a limit, when all have total.
func (share Share) allows(limit, total, own int64) bool {
	return own <= max(int64(share)*(limit-total), limit/floorPart)
}

// Admit refuses a write of some cost that would take its namespace past its share of a limit, or etcd past the ceiling.
func (l Limits) Admit(now Standing, cost Usage, share Share) error {
	total, own := now.Total.Plus(cost), now.Own.Plus(cost)
	switch {
	case cost.Stored > 0 && !share.allows(l.Stored, total.Stored, own.Stored):
		return refusal.New(v1alpha1.ReasonTooLarge, "",
			"this namespace has used its share of etcd: it holds %s, and all namespaces %s of the %s "+
				"that --etcd-stored-bytes allows, where part is kept free for the others. "+
				"Delete items, entities, Views or commands, halve history.limit, or have the flag raised",
			sizeText(now.Own.Stored), sizeText(now.Total.Stored), sizeText(l.Stored))
	case !share.allows(l.Replaced, total.Replaced, own.Replaced):
		return refusal.New(v1alpha1.ReasonBusy, "",
			"this namespace writes faster than etcd can compact: it has replaced %s in the last %s, and all "+
				"namespaces %s of the %s that --etcd-window-bytes allows, where part is kept free for the others. "+
				"Wait for up to that long, write less at once, or have the flag raised",
			sizeText(now.Own.Replaced), l.Window, sizeText(now.Total.Replaced), sizeText(l.Replaced))
	case !share.allows(l.Held(), total.Held(), own.Held()), total.Held() > l.Held()+l.Held()/reservePart:
		return refusal.New(v1alpha1.ReasonBusy, "",
			"with what was replaced or deleted in the last %s, etcd holds %s for this namespace, "+
				"and for all %s of the %s that --etcd-stored-bytes and --etcd-window-bytes allow together. "+
				"Try again once it has compacted",
			l.Window, sizeText(now.Own.Held()), sizeText(now.Total.Held()), sizeText(l.Held()))
	}
	return nil
}

// ErrUnsettled refuses a write that fits only if others, which were admitted a moment ago, are never stored.
var ErrUnsettled = refusal.New(v1alpha1.ReasonBusy, "", "writes that are under way may use up "+
	"this namespace's share of --etcd-stored-bytes or --etcd-window-bytes; try again")

// UsageOfWrite is what replacing an object of one size with one of another adds. A new object has the size 0 before.
// Committed is the content that a write adds to a journal, which is stored again in a Record and replaced by a fold.
func UsageOfWrite(before, after, committed int64) Usage {
	return Usage{Stored: max(after-before, 0) + committed, Replaced: before + committed}
}

// vectorBytes is about what some vectors take in Pages, which hold them in base64.
func vectorBytes(count int64, dimensions int) int64 {
	const perVector = 128
	return count * int64(dimensions*4/3+perVector)
}

// UsageOfVectors is about what storing some vectors adds: they themselves, unless they go to the bucket,
// and the head and the Pages that a new root replaces.
func UsageOfVectors(state *v1alpha1.State, count, dimensions int) Usage {
	const perRoot = 32 << 10
	usage := Usage{Replaced: int64(journal.Size(state.Journal))}
	if state.Bucket == "" {
		usage.Stored, usage.Replaced = vectorBytes(int64(count), dimensions), usage.Replaced+perRoot
	}
	return usage
}

// UsageOfMove is about what an entity adds by moving to the cluster. Its state.bytes leave out its vectors,
// of which each text has one, and a long text one for each part.
func UsageOfMove(state *v1alpha1.State) Usage {
	usage := Usage{Stored: state.Bytes}
	if v := state.Vectors; v != nil {
		usage.Stored += vectorBytes(state.Count-state.Retracted+state.Bytes/vector.PartBytes, int(v.Dimensions))
	}
	return usage
}

// The stored Views of a namespace may replace a quarter of the limit in a window, evenly, so that they slow
// down and do not stop. After a rest they may run ahead of that pace by a twentieth of the window.
const (
	viewsPart = 4
	leadPart  = 20
)

// CheckViewPace refuses to write a View of a namespace before the time that PayForView gave for it.
func CheckViewPace(paidUntil, now time.Time) error {
	if paidUntil.After(now) {
		return refusal.New(v1alpha1.ReasonBusy, "", "the Views of this namespace are written as fast as "+
			"their share of --etcd-window-bytes allows; have fewer or smaller ones")
	}
	return nil
}

// PayForView returns when a namespace may write its next View, after one that replaces this many bytes now.
func (l Limits) PayForView(paidUntil, now time.Time, replaced int64) time.Time {
	if rested := now.Add(-l.Window / leadPart); paidUntil.Before(rested) {
		paidUntil = rested
	}
	return paidUntil.Add(time.Duration(float64(l.Window) * viewsPart * float64(replaced) / float64(l.Replaced)))
}

func sizeText(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// slackBytes is what an object may grow by in an exempt write, as when managedFields gains an entry.
const slackBytes = 1024

// Update has the facts that decide whether a write is exempt, which means that it goes through even without room.
type Update struct {
	// Unchanged is true if the spec and the metadata stay as they are.
	Unchanged bool
	// Releases is true if the object only loses finalizers or owners.
	Releases bool
	// Growth is how many bytes the object gains outside its state and kubectl's copy of its manifest.
	Growth int
	// Commits are those that a head gains.
	Commits []v1alpha1.Commit
	// Before and After are a head's settings.
	Before, After v1alpha1.Settings
}

// IsExempt reports whether an update stores nothing, such as a replay, or is a step towards having less.
func (u Update) IsExempt() bool {
	switch {
	case u.Growth > slackBytes:
		return false
	case len(u.Commits) > 0:
		return !slices.ContainsFunc(u.Commits, func(c v1alpha1.Commit) bool { return !journal.OnlyErases(c) })
	}
	unprotects := u.Before.DeletionProtection && !u.After.DeletionProtection
	// By half, so that lowering it cannot be made into an endless series of writes.
	halvesHistory := records.Limit(u.Before) > 0 && records.Limit(u.After) <= records.Limit(u.Before)/2
	return u.Unchanged || u.Releases || unprotects || halvesHistory
}

// TakesDeletingCommands reports whether a command that only erases is let through in a namespace that has no room.
// Unlike a request to a head, a command is an object of its own, so their total size must be bounded.
func (l Limits) TakesDeletingCommands(storedCommands int64) bool { return storedCommands < l.Stored/16 }
