package controller

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// This file decides when the eraser looks at a View. Its invariant is that a View which may hold deleted text has a
// checkAt. A delete in a source sets it, and two things clear it: the check itself, and a capture that began after
// the last delete. So a Live View whose captures keep up is never read by the eraser.
//
// A capture that began before a delete may publish the deleted text after the check has found nothing:
//
//	1. The capture begins, and notes that suspicions is 7.
//	2. An item is deleted, and the View's lastSuspicion becomes 8.
//	3. The check finds nothing in the old entries.
//	4. The capture is published. Since 8 is past 7, that sets checkAt again.

// captureStart is the moment just before a capture opens its sources.
type captureStart struct {
	time       time.Time
	suspicions int64
}

func (f *following) startCapture() captureStart {
	f.mu.Lock()
	defer f.mu.Unlock()
	return captureStart{f.clock.Now(), f.suspicions}
}

// published records that a View now holds what a capture gave, and nothing older.
func (f *following) published(v client.Object, start captureStart) {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := client.ObjectKeyFromObject(v)
	if known := f.views[key]; known.is(v) {
		known.checkAt = time.Time{}
		if known.lastSuspicion > start.suspicions {
			f.checkBy(key, known.deadline(start.time))
		}
	}
}

// suspectViewsOf is for a source from which something may have been deleted.
func (f *following) suspectViewsOf(source sourceKey) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name := range f.sources[source] {
		f.suspectLocked(types.NamespacedName{Namespace: source.namespace, Name: name})
	}
}

func (f *following) suspect(key types.NamespacedName) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.suspectLocked(key)
}

func (f *following) suspectLocked(key types.NamespacedName) {
	if known := f.views[key]; known != nil {
		f.suspicions++
		known.lastSuspicion = f.suspicions
		f.checkBy(key, known.deadline(f.clock.Now()))
	}
}

// deadline is when to check for text deleted at a time. A kept View has no capture to wait for, only its pace.
func (known *follower) deadline(deleted time.Time) time.Time {
	latest := deleted.Add(view.WithdrawAfter)
	switch {
	case !known.kept || known.restUntil.After(latest):
		return latest
	case known.restUntil.After(deleted):
		return known.restUntil
	}
	return deleted
}

// checkAgain is for a check that has left something to do.
func (f *following) checkAgain(key types.NamespacedName, after time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.views[key] != nil {
		f.checkBy(key, f.clock.Now().Add(after))
	}
}

func (f *following) checkBy(key types.NamespacedName, at time.Time) {
	if known := f.views[key]; known.checkAt.IsZero() || at.Before(known.checkAt) {
		known.checkAt = at
		f.wakeEraser(key, at.Sub(f.clock.Now()))
	}
}

// takeCheck reports whether a View's check is due, in which case the caller must make it or call checkAgain.
func (f *following) takeCheck(key types.NamespacedName) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	known := f.views[key]
	if known == nil || known.checkAt.IsZero() {
		return false
	}
	if wait := known.checkAt.Sub(f.clock.Now()); wait > 0 {
		// A queue remembers only the earliest delay of each request.
		f.wakeEraser(key, wait)
		return false
	}
	known.checkAt = time.Time{}
	return true
}
