package controller

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=memories;transcripts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=mnemo.dev,resources=memories/status;transcripts/status,verbs=patch
// +kubebuilder:rbac:groups=mnemo.dev,resources=pages,verbs=get;list;create;delete
// +kubebuilder:rbac:groups=mnemo.dev,resources=records,verbs=get;list;create;update;delete

// heads is shared by the reconcilers of one kind of head. They have a queue and workers each, so that a long
// scan, sweep, verification or deletion never holds up a fold, for which writers may be waiting.
type heads struct {
	base
	kind v1alpha1.EntityKind

	archivist, janitor *bell
	// These serve both kinds.
	pacing   *idlePacing
	children *recordChildren

	mu       sync.Mutex
	entities map[types.NamespacedName]*entity
}

// entity is what the manager remembers about one head. Losing it costs only repeated work.
type entity struct {
	uid types.UID

	// Each of these belongs to one reconciler.
	archivist archivistMemory
	janitor   janitorMemory
	upgrade   upgradeMemory

	// creating is held while Pages and Records are created, and by whoever must know that none is.
	creating sync.Mutex
	// finalizing, which creating guards, means that none may be created any more.
	finalizing bool

	records records.Index
	// erasingRoot is the root of this leader's last erasing fold, until the janitor has finished that erasure.
	erasingRoot atomic.Pointer[string]
	// foldWanted asks the archivist for a fold of however short a journal.
	foldWanted atomic.Bool
	// inspectionWanted asks the janitor to go by what is stored, and not by what it remembers.
	inspectionWanted atomic.Bool

	mu       sync.Mutex
	findings findings
}

func setupHeads(mgr ctrl.Manager, b base) error {
	watcher, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	pacing, children := newIdlePacing(b.Clock), newRecordChildren(watcher, b.Clock)
	var kinds []*heads
	for _, kind := range []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript} {
		h := &heads{
			base: b, kind: kind, archivist: newBell(), janitor: newBell(), pacing: pacing, children: children,
			entities: map[types.NamespacedName]*entity{},
		}
		if err := h.setup(mgr); err != nil {
			return err
		}
		kinds = append(kinds, h)
	}
	return errors.Join(
		mgr.Add(children),
		mgr.Add(census{b, kinds, mgr.GetLogger().WithName("census")}),
		mgr.Add(terminationWatch{b, kinds, mgr.GetLogger().WithName("termination"), watcher}),
	)
}

func (h *heads) setup(mgr ctrl.Manager) error {
	named := func(job string, count int, longestBackoff time.Duration, isUrgent func(ctrl.Request) bool) *ctrl.Builder {
		return ctrl.NewControllerManagedBy(mgr).Named(h.kind.Resource() + "-" + job).
			WithOptions(h.sharedWorkers(count, longestBackoff, isUrgent))
	}
	head := storage.NewHead(h.kind)
	err := errors.Join(
		named("archivist", 16, 5*time.Minute, h.needsFold).
			Watches(head, h.pacing.busyFirst()).WatchesRawSource(h.archivist).Complete(archivist{h}),
		named("janitor", 8, 30*time.Second, h.isErasing).WatchesRawSource(h.janitor).Complete(janitor{h}),
		named("verifier", 4, shortBackoff, nil).For(head).WithEventFilter(awaitsVerification).Complete(verifier{h}),
		named("finalizer", 8, 30*time.Second, nil).For(head).WithEventFilter(awaitsFinalization).Complete(finalizer{h}),
	)
	if h.kind == v1alpha1.KindMemories {
		err = errors.Join(err, named("upgrade", 4, shortBackoff, nil).
			For(head).WithEventFilter(hasPendingContract).Complete(upgrade{h}))
	}
	return err
}

// needsFold reports whether writers or a delete are waiting for the archivist.
func (h *heads) needsFold(request ctrl.Request) bool {
	head := storage.NewHead(h.kind)
	err := h.client.Get(context.Background(), request.NamespacedName, head, client.UnsafeDisableDeepCopy)
	return err == nil && journal.NeedsFold(head.GetState(), records.Limit(head.GetSettings()))
}

// isErasing reports whether a delete that this leader has folded is waiting for the janitor.
func (h *heads) isErasing(request ctrl.Request) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	e := h.entities[request.NamespacedName]
	return e != nil && e.erasingRoot.Load() != nil
}

// load returns a head from the informer and what is remembered about it, or nil if it is gone.
func (h *heads) load(ctx context.Context, key types.NamespacedName) (v1alpha1.Head, *entity, error) {
	// The informer is read under the lock, or a slow reader could bring back the memory of a head that is gone.
	h.mu.Lock()
	defer h.mu.Unlock()
	head := storage.NewHead(h.kind)
	err := h.client.Get(ctx, key, head)
	if apierrors.IsNotFound(err) {
		delete(h.entities, key)
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	e := h.entities[key]
	if e == nil || e.uid != head.GetUID() {
		e = &entity{uid: head.GetUID(), findings: reportedFindings(head), janitor: resumeFrom(upkeep.LastMark(head))}
		h.entities[key] = e
	}
	return head, e, nil
}

// each visits the informer's heads in a namespace, or in all if it is empty. They must not be changed.
func (h *heads) each(ctx context.Context, namespace string, visit func(v1alpha1.Head) error) error {
	var list client.ObjectList = &v1alpha1.TranscriptList{}
	if h.kind == v1alpha1.KindMemories {
		list = &v1alpha1.MemoriesList{}
	}
	if err := h.client.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error { return visit(item.(v1alpha1.Head)) })
}

// note changes the findings, and reports whether they differ now.
func (e *entity) note(change func(*findings)) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.findings
	change(&e.findings)
	return e.findings != before
}

func (e *entity) found() findings {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.findings
}
