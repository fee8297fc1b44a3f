package controller

import (
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=memories;transcripts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=mnemo.dev,resources=memories/status;transcripts/status,verbs=patch
// +kubebuilder:rbac:groups=mnemo.dev,resources=pages,verbs=get;list;create;delete
// +kubebuilder:rbac:groups=mnemo.dev,resources=records,verbs=get;list;create;update;delete

// heads is shared by the reconcilers of one kind of head. They have a queue each, so that a long
// scan or sweep never holds up a fold, for which writers may be waiting.
type heads struct {
	base
	kind v1alpha1.EntityKind

	archivist, janitor *bell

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

	mu       sync.Mutex
	findings findings
	// records holds the sequences of the entity's Records, so that pruning need not list them.
	records sets.Set[int64]
}

func setupHeads(mgr ctrl.Manager, b base, kind v1alpha1.EntityKind) error {
	h := &heads{base: b, kind: kind, archivist: newBell(), janitor: newBell(), entities: map[types.NamespacedName]*entity{}}
	named := func(job string, count int) *ctrl.Builder {
		return ctrl.NewControllerManagedBy(mgr).Named(kind.Resource() + "-" + job).WithOptions(workers(count))
	}
	err := errors.Join(
		named("archivist", 8).For(store.NewHead(kind)).WatchesRawSource(h.archivist).Complete(archivist{h}),
		named("janitor", 4).WatchesRawSource(h.janitor).Complete(janitor{h}),
	)
	if kind == v1alpha1.KindMemories {
		err = errors.Join(err, named("upgrade", 2).For(&v1alpha1.Memories{}).WithEventFilter(hasPendingContract).Complete(upgrade{h}))
	}
	return err
}

// load returns a head from the informer and what is remembered about it, or nil if it is gone.
func (h *heads) load(ctx context.Context, key types.NamespacedName) (v1alpha1.Head, *entity, error) {
	head := store.NewHead(h.kind)
	err := h.client.Get(ctx, key, head)
	h.mu.Lock()
	defer h.mu.Unlock()
	if apierrors.IsNotFound(err) {
		delete(h.entities, key)
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	e := h.entities[key]
	if e == nil || e.uid != head.GetUID() {
		e = &entity{uid: head.GetUID(), records: sets.New[int64]()}
		e.findings.damage = reportedDamage(head)
		h.entities[key] = e
	}
	return head, e, nil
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
