package controller

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// following knows which Views follow which sources, when each may be captured next, and which must be checked for
// deleted text. Every View is reconciled when the manager starts, which fills it.
type following struct {
	clock clock.PassiveClock
	// wakeEraser queues a View for its check after a delay.
	wakeEraser func(key types.NamespacedName, after time.Duration)

	mu    sync.Mutex
	views map[types.NamespacedName]*follower
	// sources holds the names of each source's Views.
	sources map[sourceKey]sets.Set[string]
	// suspicions counts the times that any View was suspected of holding deleted text.
	suspicions int64
}

type sourceKey struct {
	kind            view.Kind
	namespace, name string
}

type follower struct {
	uid             types.UID
	generation      int64
	resourceVersion string
	sources         []sourceKey
	// kept is true once no change to a source calls for a new capture.
	kept bool
	// restUntil paces the writes to the View.
	restUntil time.Time
	// checkAt is when the eraser must look at the View, or zero if it need not.
	checkAt time.Time
	// lastSuspicion is the number of the last suspicion of this View.
	lastSuspicion int64
}

// follow records a View as it was just read or written. A View or spec that is new to the manager is suspected,
// since nobody was told of the deletes before now.
func (f *following) follow(v *v1alpha1.View) {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := client.ObjectKeyFromObject(v)
	next := &follower{uid: v.UID, generation: v.Generation, resourceVersion: v.ResourceVersion, kept: view.IsKept(v)}
	if known := f.views[key]; known != nil {
		// Two reconcilers read Views, and the earlier read may get here last.
		if order, _ := resourceversion.CompareResourceVersion(v.ResourceVersion, known.resourceVersion); order < 0 {
			return
		}
		if known.is(v) {
			known.resourceVersion, known.kept = next.resourceVersion, next.kept
			return
		}
		next.checkAt = known.checkAt
		f.drop(key)
	}
	for _, target := range view.Targets(v.Spec) {
		source := sourceKey{target.Kind, v.Namespace, target.Name}
		if f.sources[source] == nil {
			f.sources[source] = sets.New[string]()
		}
		f.sources[source].Insert(v.Name)
		next.sources = append(next.sources, source)
	}
	f.views[key] = next
	f.suspectLocked(key)
}

func (known *follower) is(v metav1.Object) bool {
	return known != nil && known.uid == v.GetUID() && known.generation == v.GetGeneration()
}

// follows reports whether the View is followed with this spec.
func (f *following) follows(v client.Object) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.views[client.ObjectKeyFromObject(v)].is(v)
}

func (f *following) forget(key types.NamespacedName) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop(key)
}

func (f *following) drop(key types.NamespacedName) {
	if old := f.views[key]; old != nil {
		for _, source := range old.sources {
			if f.sources[source].Delete(key.Name).Len() == 0 {
				delete(f.sources, source)
			}
		}
		delete(f.views, key)
	}
}

// outdatedBy returns the Views that must be captured again after a change to a source.
func (f *following) outdatedBy(source sourceKey) []types.NamespacedName {
	f.mu.Lock()
	defer f.mu.Unlock()
	var outdated []types.NamespacedName
	for name := range f.sources[source] {
		if key := (types.NamespacedName{Namespace: source.namespace, Name: name}); !f.views[key].kept {
			outdated = append(outdated, key)
		}
	}
	return outdated
}

// rest keeps a View from being captured again before a time.
func (f *following) rest(v client.Object, until time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.views[client.ObjectKeyFromObject(v)]; known.is(v) {
		known.restUntil = until
	}
}

// restsUntil is when a View may be captured next. A new spec need not wait.
func (f *following) restsUntil(v client.Object) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.views[client.ObjectKeyFromObject(v)]; known.is(v) {
		return known.restUntil
	}
	return time.Time{}
}
