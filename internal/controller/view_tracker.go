package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// viewTracker knows which Views follow which sources, when each may be captured next, and which must be checked for
// deleted text. Every View is reconciled when the manager starts, which fills it.
//
// Its invariant is that a View which may hold deleted text has a checkAt. A delete in a source sets it, and two things
// clear it: the eraser's check, and a capture that began after the last delete. So a Live View whose captures keep up
// is never read by the eraser.
//
// A capture that began before a delete may publish the deleted text after the check has found nothing:
//
//  1. The capture begins, and notes that suspicions is 7.
//  2. An item is deleted, and the View's lastSuspicion becomes 8.
//  3. The check finds nothing in the old entries.
//  4. The capture is published. Since 8 is past 7, that sets checkAt again.
type viewTracker struct {
	clock                    clock.PassiveClock
	wakeCapturer, wakeEraser wakeFunc

	mu    sync.Mutex
	views map[client.ObjectKey]*trackedView
	// sources holds each source's Views.
	sources map[sourceKey]sets.Set[client.ObjectKey]
	// suspicions counts the times that any View was suspected of holding deleted text.
	suspicions int64
}

type sourceKey struct {
	kind            view.Kind
	namespace, name string
}

type trackedView struct {
	uid        types.UID
	generation int64
	version    string // the resourceVersion
	sources    []sourceKey
	// kept is true once no change to a source calls for a new capture.
	kept bool
	// pausedUntil paces the writes to the View.
	pausedUntil time.Time
	// checkAt is when the eraser must look at the View, or zero if it need not.
	checkAt time.Time
	// lastSuspicion is the number of the last suspicion of this View.
	lastSuspicion int64
}

// follow records a View as it was just read or written. A View or spec that is new to the manager is suspected,
// since nobody was told of the deletes before now.
func (t *viewTracker) follow(v *v1alpha1.View) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := client.ObjectKeyFromObject(v)
	next := &trackedView{uid: v.UID, generation: v.Generation, version: v.ResourceVersion, kept: view.IsKept(v)}
	if known := t.views[key]; known != nil {
		// Two reconcilers read Views, and the earlier read may get here last.
		if order, _ := resourceversion.CompareResourceVersion(v.ResourceVersion, known.version); order < 0 {
			return
		}
		if known.is(v) {
			known.version, known.kept = next.version, next.kept
			return
		}
		next.checkAt = known.checkAt
		t.drop(key)
	}
	for _, target := range view.Targets(v.Spec) {
		source := sourceKey{target.Kind, v.Namespace, target.Name}
		if t.sources[source] == nil {
			t.sources[source] = sets.New[client.ObjectKey]()
		}
		t.sources[source].Insert(key)
		next.sources = append(next.sources, source)
	}
	t.views[key] = next
	t.suspectLocked(key)
}

func (known *trackedView) is(v client.Object) bool {
	return known != nil && known.uid == v.GetUID() && known.generation == v.GetGeneration()
}

// lookUp returns a copy of what is known of a View, if it is followed with this spec.
func (t *viewTracker) lookUp(v client.Object) (_ trackedView, followed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.views[client.ObjectKeyFromObject(v)]; known.is(v) {
		return *known, true
	}
	return trackedView{}, false
}

func (t *viewTracker) forget(key client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(key)
}

func (t *viewTracker) drop(key client.ObjectKey) {
	if old := t.views[key]; old != nil {
		for _, source := range old.sources {
			if t.sources[source].Delete(key).Len() == 0 {
				delete(t.sources, source)
			}
		}
		delete(t.views, key)
	}
}

// on handles the changes to one kind of source. It calls react for each View of the source, with the lock held.
func (t *viewTracker) on(kind view.Kind, react func(client.ObjectKey)) handler.EventHandler {
	changed := func(source client.Object) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for key := range t.sources[sourceKey{kind, source.GetNamespace(), source.GetName()}] {
			react(key)
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) { changed(e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) { changed(e.ObjectNew) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) { changed(e.Object) },
	}
}

// recaptureLocked queues a View whose source has changed, unless it keeps its capture.
func (t *viewTracker) recaptureLocked(key client.ObjectKey) {
	if !t.views[key].kept {
		t.wakeCapturer(key, 0)
	}
}

// pause keeps a View from being captured again before a time.
func (t *viewTracker) pause(v client.Object, until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.views[client.ObjectKeyFromObject(v)]; known.is(v) {
		known.pausedUntil = until
	}
}

// captureStart is the moment just before a capture opens its sources.
type captureStart struct {
	time       time.Time
	suspicions int64
}

func (t *viewTracker) startCapture() captureStart {
	t.mu.Lock()
	defer t.mu.Unlock()
	return captureStart{t.clock.Now(), t.suspicions}
}

// published records that a View now holds what a capture gave, and nothing older.
func (t *viewTracker) published(v client.Object, start captureStart) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := client.ObjectKeyFromObject(v)
	if known := t.views[key]; known.is(v) {
		known.checkAt = time.Time{}
		if known.lastSuspicion > start.suspicions {
			t.checkBy(key, known.deadline(start.time))
		}
	}
}

// suspect schedules a check of a View that may hold deleted text.
func (t *viewTracker) suspect(key client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.suspectLocked(key)
}

func (t *viewTracker) suspectLocked(key client.ObjectKey) {
	if known := t.views[key]; known != nil {
		t.suspicions++
		known.lastSuspicion = t.suspicions
		t.checkBy(key, known.deadline(t.clock.Now()))
	}
}

// deadline is when to check for text that was deleted at a given time. A View gets a while for its next capture.
// A kept View will have none, so it is checked as soon as its pause ends.
func (known *trackedView) deadline(deleted time.Time) time.Time {
	latest := deleted.Add(view.WithdrawAfter)
	switch {
	case !known.kept || known.pausedUntil.After(latest):
		return latest
	case known.pausedUntil.After(deleted):
		return known.pausedUntil
	}
	return deleted
}

// checkAgain schedules another check after one that has left something to do.
func (t *viewTracker) checkAgain(key client.ObjectKey, after time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.views[key] != nil {
		t.checkBy(key, t.clock.Now().Add(after))
	}
}

func (t *viewTracker) checkBy(key client.ObjectKey, at time.Time) {
	if known := t.views[key]; known.checkAt.IsZero() || at.Before(known.checkAt) {
		known.checkAt = at
		t.wakeEraser(key, at.Sub(t.clock.Now()))
	}
}

// takeCheck reports whether a View's check is due, in which case the caller must make it or call checkAgain.
func (t *viewTracker) takeCheck(key client.ObjectKey) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.views[key]
	if known == nil || known.checkAt.IsZero() {
		return false
	}
	if wait := known.checkAt.Sub(t.clock.Now()); wait > 0 {
		// A queue remembers only the earliest delay of each request, so this later one must be asked for again.
		t.wakeEraser(key, wait)
		return false
	}
	known.checkAt = time.Time{}
	return true
}
