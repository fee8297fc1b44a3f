package client

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// A Ref names a Memories or a Transcript. It is a plain value that can be stored.
type Ref struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// ID is the entity's UUID. If it is set, another entity of the same name is [ErrBasisConflict].
	ID string `json:"id,omitempty"`
}

func (r Ref) check() error {
	if r.Namespace == "" || r.Name == "" {
		return invalid("ref", "needs a namespace and a name")
	}
	return nil
}

func checkKind(kind v1alpha1.EntityKind) error {
	if kind != v1alpha1.KindMemories && kind != v1alpha1.KindTranscript {
		return invalid("kind", "must be Memories or Transcript")
	}
	return nil
}

func (r Ref) ofKind(kind v1alpha1.EntityKind) storage.Ref {
	return storage.Ref{Kind: kind, Namespace: r.Namespace, Name: r.Name}
}

// A Basis is the version of an entity that a read saw or a write made. It is a plain value that can be stored.
type Basis struct {
	// ID is the entity's UUID.
	ID string `json:"id"`
	// Sequence rises with each real change of the content, and with nothing else.
	Sequence int64 `json:"sequence"`
	// ResourceVersion is the head's, and only [ExpectStrict] uses it. It is empty for a
	// version that was never stored by itself, such as one in the middle of a shared patch.
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

func basisOf(head v1alpha1.Head) Basis {
	return Basis{ID: head.GetState().ID, Sequence: head.GetState().Sequence, ResourceVersion: head.GetResourceVersion()}
}

// entity is what the handles of Memories and Transcripts have in common.
type entity struct {
	client              *Client
	ref                 storage.Ref
	id                  string
	labels, annotations map[string]string
	openedInBucket      bool
	// journalFull says that the handle's last write left the journal full.
	journalFull atomic.Bool

	mu sync.Mutex
	// uncertainWrites counts the writes that ended in ErrUncertain, and reloaded those that a Reload has followed.
	uncertainWrites, reloaded int
	// unsettled holds the operations of the fixed requests that may yet commit, by their digests.
	unsettled map[string]Operation
}

// open returns a handle on the entity that ref names. Its errors are public.
func (c *Client) open(ctx context.Context, kind v1alpha1.EntityKind, ref Ref) (*entity, error) {
	if err := ref.check(); err != nil {
		return nil, err
	}
	e := &entity{client: c, ref: ref.ofKind(kind), id: ref.ID, unsettled: map[string]Operation{}}
	basis, head, err := e.locate(ctx)
	if err != nil {
		return nil, public(err)
	}
	if e.id = basis.ID; head != nil {
		e.labels, e.annotations, e.openedInBucket = head.GetLabels(), head.GetAnnotations(), sizeOf(head).InBucket
	}
	return e, nil
}

// locate reads the current basis, and the head too unless the user may only write.
func (e *entity) locate(ctx context.Context) (Basis, v1alpha1.Head, error) {
	head, err := e.head(ctx)
	if err == nil {
		return basisOf(head), head, nil
	}
	if e.client.dataAPI && apierrors.IsForbidden(err) {
		// An empty request stores nothing, so an unknown outcome is just a failure.
		if basis, blind := e.blindBasis(ctx); !apierrors.IsForbidden(blind) && !errors.Is(blind, ErrUncertain) {
			return basis, nil, blind
		}
	}
	return Basis{}, nil, err
}

// ensure is open that first creates the entity from fresh, if there is none.
func (c *Client) ensure(ctx context.Context, ref Ref, fresh v1alpha1.Head) (*entity, error) {
	kind := fresh.EntityKind()
	// If ref has an id, creating would not help: a new entity gets a new id.
	if e, err := c.open(ctx, kind, ref); !apierrors.IsNotFound(err) || ref.ID != "" {
		return e, err
	}
	c.label(fresh)
	request, err := c.store.Create(ref.ofKind(kind), fresh)
	if err != nil {
		return nil, invalid("spec", "%v", err)
	}
	if err := request.Do(ctx).Error(); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, public(writes.Explain(err))
	}
	return c.open(ctx, kind, ref)
}

// Ref names the entity, with its id.
func (e *entity) Ref() Ref { return Ref{Namespace: e.ref.Namespace, Name: e.ref.Name, ID: e.id} }

// Labels returns the labels that the entity had when the handle was opened.
func (e *entity) Labels() map[string]string { return maps.Clone(e.labels) }

// Annotations returns the annotations that the entity had when the handle was opened.
func (e *entity) Annotations() map[string]string { return maps.Clone(e.annotations) }

// Basis reads the entity's current basis.
func (e *entity) Basis(ctx context.Context) (Basis, error) {
	size, err := e.Size(ctx)
	return size.Basis, err
}

// Reload makes the handle usable again after [ErrUncertain], and returns the current basis.
// It does not settle the uncertain write, which may still commit later. Only resending a fixed request does.
func (e *entity) Reload(ctx context.Context) (Basis, error) {
	e.mu.Lock()
	before := e.uncertainWrites
	e.mu.Unlock()
	basis, _, err := e.locate(ctx)
	if err != nil {
		return Basis{}, public(err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.reloaded = max(e.reloaded, before)
	return basis, nil
}

// usable refuses a write or a current read on a handle that is closed or needs a Reload.
func (e *entity) usable() error {
	if err := e.client.checkOpen(); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.uncertainWrites > e.reloaded {
		return ErrNeedsReload
	}
	return nil
}

// head reads the current head of exactly this entity.
func (e *entity) head(ctx context.Context) (v1alpha1.Head, error) {
	if err := e.client.checkOpen(); err != nil {
		return nil, err
	}
	head, err := e.client.store.Head(ctx, e.ref)
	if err != nil {
		return nil, err
	}
	return head, e.checkIsOwn(head)
}

// checkIsOwn refuses a head that is being deleted, or belongs to another entity of the same name.
func (e *entity) checkIsOwn(head v1alpha1.Head) error {
	switch {
	case head.GetDeletionTimestamp() != nil:
		return errDeleting(e.ref)
	case e.id != "" && head.GetState().ID != e.id:
		return errNamesake(e.ref, head.GetState().ID, e.id)
	}
	return nil
}

func errNamesake(ref storage.Ref, found, wanted string) error {
	return refusal.New(v1alpha1.ReasonBasisConflict, "",
		"%s %q has id %s, not %s: it is another entity of the same name", ref.Kind, ref.Name, found, wanted)
}

// read is a current read: it returns what f makes of a new Snapshot, and calls f again if that is superseded.
// Its errors are public.
func read[T any](ctx context.Context, e *entity, f func(*storage.Snapshot) (T, error)) (result T, err error) {
	if err := e.usable(); err != nil {
		return result, err
	}
	err = e.readStored(ctx, func(s *storage.Snapshot) (err error) {
		result, err = f(s)
		return err
	})
	return result, public(err)
}

// readStored is read for a handle that may need a Reload. It is for receipts and for messages that were already
// seen, which an uncertain write cannot change. Its errors are not public.
func (e *entity) readStored(ctx context.Context, f func(*storage.Snapshot) error) error {
	return journal.Reread(func() error {
		head, err := e.head(ctx)
		if err != nil {
			return err
		}
		if err := journal.CheckUsable(head.GetState()); err != nil {
			return err
		}
		return f(e.client.store.Snapshot(head))
	})
}

// A Size is how much an entity holds at one basis.
type Size struct {
	Basis Basis `json:"basis"`
	// Count is the number of items, or the index of the next message.
	Count int64 `json:"count"`
	// Bytes is what the content and the receipts count against [Client.MaxEntityBytes].
	Bytes int64 `json:"bytes"`
	// InBucket is true if the entity's Pages are in the bucket and stay there, so that it takes large values.
	InBucket bool `json:"inBucket,omitempty"`
}

// Size reads the entity's current size, at the cost of one GET.
func (e *entity) Size(ctx context.Context) (Size, error) {
	return read(ctx, e, func(s *storage.Snapshot) (Size, error) { return sizeOf(s.Head), nil })
}

func sizeOf(head v1alpha1.Head) Size {
	state := head.GetState()
	return Size{basisOf(head), state.Count, state.Bytes, journal.StaysInBucket(head.GetSettings(), state)}
}
