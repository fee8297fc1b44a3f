package controller

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=memories;transcripts,verbs=get;list;watch;update;patch;delete
// +kubebuilder:rbac:groups=mnemo.dev,resources=memories/status;transcripts/status,verbs=patch
// +kubebuilder:rbac:groups=mnemo.dev,resources=pages,verbs=get;list;create;delete
// +kubebuilder:rbac:groups=mnemo.dev,resources=records,verbs=get;list;create;update;delete

// allHeads is what serves both kinds of head.
type allHeads struct {
	deps
	pacing   *idlePacing
	children *recordChildren
	trackers []*headTracker
}

// headTracker is shared by the reconcilers of one kind of head, and remembers an entity for each head.
type headTracker struct {
	*allHeads
	kind v1alpha1.EntityKind

	wakeJournal, wakeCleanup, wakeEmbedding wakeFunc

	mu       sync.Mutex
	entities map[client.ObjectKey]*entity
}

// entity is what the manager remembers about one head. Losing it costs only repeated work.
type entity struct {
	uid types.UID

	// Only the journal reconciler uses these, except that whoever swaps the root tells the folder, under creating.
	quietTimer upkeep.QuietTimer
	recorder   recorder
	folder     folder
	reporter   reporter
	// Only the cleanup reconciler uses these.
	erasure      upkeep.Erasure
	pageSweeper  pageSweeper
	recordEraser recordEraser
	// Only the mover's reconciler uses this.
	mover mover
	// Only the embedding reconciler uses this.
	embedding embedding
	// Only the upgrade reconciler uses this.
	scan contractScan
	// Only the item-expiry reconciler uses this: the sequence that its last commit reached.
	expiredAt int64

	// creating is held while Pages and Records are created, and by whoever must know that none is.
	creating sync.Mutex
	// finalizing, which creating guards, means that none may be created any more.
	finalizing bool
	// copying is held while the mover copies Pages, which holds up no fold.
	copying sync.Mutex

	records records.Catalog
	// erasingRoot is the root of this leader's last erasing fold, until the cleanup has finished that erasure.
	erasingRoot atomic.Pointer[string]
	// foldWanted asks the folder for a fold, however short the journal is.
	foldWanted atomic.Bool
	// inspectionWanted asks the cleanup to go by what is stored, and not by what it remembers.
	inspectionWanted atomic.Bool

	findingsMu sync.Mutex
	findings   conditions.Findings
}

// pass is what one reconcile of a head works with: the head as the informer showed it, and what is remembered of it.
type pass struct {
	*headTracker
	*entity
	key  client.ObjectKey
	head v1alpha1.Head
}

type passFunc func(context.Context, *pass) (ctrl.Result, error)

func setupHeads(mgr ctrl.Manager, d deps) error {
	watcher, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	children := &recordChildren{client: watcher, clock: d.Clock, watches: map[string]*childWatch{}}
	all := &allHeads{deps: d, pacing: newIdlePacing(d.Clock), children: children}
	for _, kind := range []v1alpha1.EntityKind{v1alpha1.KindMemories, v1alpha1.KindTranscript} {
		t := &headTracker{allHeads: all, kind: kind}
		if err := t.setup(mgr); err != nil {
			return err
		}
		all.trackers = append(all.trackers, t)
	}
	if d.Embedder != nil {
		err = mgr.Add(d.periodically(dimensionsCheck, dimensionsCheck, all.followDimensions()))
	}
	return errors.Join(err,
		mgr.Add(d.periodically(childWatchLife, childWatchLife, children.stopUnused)),
		mgr.Add(d.periodically(firstCensus, censusPeriod, census{all, mgr.GetLogger().WithName("census")}.run)),
		mgr.Add(terminationWatch{all, mgr.GetLogger().WithName("termination"), watcher}),
	)
}

// setup gives each reconciler its own queue and workers, so that a long scan, sweep, verification or deletion never
// holds up a fold, for which writers may be waiting.
func (t *headTracker) setup(mgr ctrl.Manager) error {
	head := storage.NewHead(t.kind)
	named := func(job string, p pool) wakeable {
		p.isSlow = t.waitsForBucket
		return t.newController(mgr, t.kind.Resource()+"-"+job, p)
	}
	filtered := func(c wakeable, wanted func(v1alpha1.Head) bool, run passFunc) error {
		filter := predicate.NewPredicateFuncs(func(o client.Object) bool { return wanted(o.(v1alpha1.Head)) })
		return c.For(head).WithEventFilter(filter).Complete(gated(t.largeReads, t.reconciler(wanted, run)))
	}
	watch := func(job string, p pool, wanted func(v1alpha1.Head) bool, run passFunc) error {
		return filtered(named(job, p), wanted, run)
	}
	journaling := named("journal", pool{workers: 16, longestBackoff: 5 * time.Minute, isUrgent: t.needsFold})
	cleanup := named("cleanup", pool{workers: 8, longestBackoff: 30 * time.Second, isUrgent: t.isErasing})
	embedding := named("embedding", pool{workers: 8})
	t.wakeJournal, t.wakeCleanup, t.wakeEmbedding = journaling.wake, cleanup.wake, embedding.wake
	t.entities = map[client.ObjectKey]*entity{}
	// The cleanup runs only when it is woken, but a controller must have a source.
	noEvents := source.Func(func(context.Context, queue) error { return nil })
	err := errors.Join(
		journaling.Watches(head, t.pacing).Complete(gated(t.largeFolds, t.reconciler(isLive, reconcileJournal))),
		cleanup.WatchesRawSource(noEvents).Complete(gated(t.largeReads, t.reconciler(isUsable, reconcileCleanup))),
		filtered(embedding, hasEmbeddingWork, embedTexts),
		watch("verifier", pool{workers: 4}, isRestoring, verifyRestore),
		watch("mover", pool{workers: 4}, t.needsMove, moveEntity),
		watch("finalizer", pool{workers: 8, longestBackoff: 30 * time.Second}, isFinalizing, finalize),
		watch("readmission", pool{workers: 4}, mayNeedAdmission, readmit),
		watch("expiry", pool{workers: 4}, mayExpire, expireEntity),
	)
	if t.kind == v1alpha1.KindMemories {
		err = errors.Join(err,
			watch("upgrade", pool{workers: 4}, awaitsUpgrade, upgradeContract),
			watch("item-expiry", pool{workers: 8}, hasExpiringItems, expireItems),
		)
	}
	return err
}

// reconciler makes a pass over each queued head that still exists and is wanted.
func (t *headTracker) reconciler(wanted func(v1alpha1.Head) bool, run passFunc) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		p, err := t.load(ctx, request.NamespacedName)
		if p == nil || !wanted(p.head) {
			return ctrl.Result{}, err
		}
		return run(ctx, p)
	}
}

func isLive(head v1alpha1.Head) bool { return head.GetDeletionTimestamp() == nil }

func isUsable(head v1alpha1.Head) bool {
	return isLive(head) && journal.CheckUsable(head.GetState()) == nil
}

// needsFold reports whether writers or a delete are waiting for a fold.
func (t *headTracker) needsFold(request ctrl.Request) bool {
	head := storage.NewHead(t.kind)
	err := t.client.Get(context.Background(), request.NamespacedName, head, client.UnsafeDisableDeepCopy)
	return err == nil && journal.NeedsFold(head.GetState(), records.Limit(head.GetSettings()))
}

// waitsForBucket reports whether the work on a head may hang on a bucket that is slow or down.
func (t *headTracker) waitsForBucket(request ctrl.Request) bool {
	if !t.Bucket.IsStrained() {
		return false
	}
	head := storage.NewHead(t.kind)
	err := t.client.Get(context.Background(), request.NamespacedName, head, client.UnsafeDisableDeepCopy)
	return err == nil && head.GetState().Bucket != ""
}

// isErasing reports whether a delete that this leader has folded is waiting for the cleanup.
func (t *headTracker) isErasing(request ctrl.Request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entities[request.NamespacedName]
	return e != nil && e.erasingRoot.Load() != nil
}

// load returns a head from the informer with what is remembered about it, or nil if it is gone.
func (t *headTracker) load(ctx context.Context, key client.ObjectKey) (*pass, error) {
	// The informer is read under the lock, or a slow reader could bring back the memory of a head that is gone.
	t.mu.Lock()
	defer t.mu.Unlock()
	head := storage.NewHead(t.kind)
	if err := t.client.Get(ctx, key, head); apierrors.IsNotFound(err) {
		delete(t.entities, key)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	e := t.entities[key]
	if e == nil || e.uid != head.GetUID() {
		// A new leader knows only the settled mark, and so repeats whatever cleanup came after it.
		mark := upkeep.LastMark(head)
		e = &entity{uid: head.GetUID(), findings: conditions.Reported(head)}
		e.erasure.Fold, e.pageSweeper = mark.Fold, pageSweeper{fold: mark.Fold, used: int(mark.Pages)}
		t.entities[key] = e
	}
	return &pass{t, e, key, head}, nil
}

// each visits the wanted heads of a namespace, or of all if it is empty. Wanted must not change the head it is given.
func (a *allHeads) each(ctx context.Context, ns string, wanted func(v1alpha1.Head) bool, visit func(*pass)) error {
	for _, t := range a.trackers {
		heads, err := storage.CachedHeads(ctx, t.client, t.kind, ns)
		if err != nil {
			return err
		}
		for _, head := range heads {
			if !wanted(head) {
				continue
			}
			if p, err := t.load(ctx, client.ObjectKeyFromObject(head)); err != nil {
				return err
			} else if p != nil {
				visit(p)
			}
		}
	}
	return nil
}

// note changes the findings, and reports whether they differ now.
func (e *entity) note(change func(*conditions.Findings)) bool {
	e.findingsMu.Lock()
	defer e.findingsMu.Unlock()
	before := e.findings
	change(&e.findings)
	return e.findings != before
}

// noteAndReport is note for the other reconcilers. If anything has changed, it wakes the journal's reporter.
func (p *pass) noteAndReport(change func(*conditions.Findings)) {
	if p.note(change) {
		p.wakeJournal(p.key, 0)
	}
}

func (e *entity) found() conditions.Findings {
	e.findingsMu.Lock()
	defer e.findingsMu.Unlock()
	return e.findings
}
