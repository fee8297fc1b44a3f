package client

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// A Ref names a Memories or a Transcript. It is a plain value that can be stored.
type Ref struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// ID is the entity's UUID. If it is set, another entity of the same name is [ErrBasisConflict].
	ID string `json:"id,omitempty"`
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
	client *Client
	ref    storage.Ref
	id     string

	mu sync.Mutex
	// doubts counts the uncertain writes, and reloaded those of them that a Reload has followed.
	doubts, reloaded int
	// unsettled holds the operations of the fixed requests that may yet commit, by their digests.
	unsettled map[string]Operation
}

// entityOf returns a handle for a head that was just read or created.
func (c *Client) entityOf(head v1alpha1.Head) *entity {
	return &entity{client: c, ref: storage.RefOf(head), id: head.GetState().ID}
}

func (c *Client) open(ctx context.Context, kind v1alpha1.EntityKind, ref Ref) (*entity, error) {
	if ref.Namespace == "" || ref.Name == "" {
		return nil, refusal.Invalid("ref", "needs a namespace and a name")
	}
	wanted := entity{client: c, ref: storage.Ref{Kind: kind, Namespace: ref.Namespace, Name: ref.Name}, id: ref.ID}
	head, err := wanted.head(ctx)
	if err != nil {
		return nil, err
	}
	return c.entityOf(head), nil
}

// ensure opens an entity, and creates it as fresh if there is none.
func (c *Client) ensure(ctx context.Context, ref Ref, fresh v1alpha1.Head) (*entity, error) {
	kind := fresh.EntityKind()
	// A new entity has a new id, so it could not be the one that ref names.
	if e, err := c.open(ctx, kind, ref); !apierrors.IsNotFound(err) || ref.ID != "" {
		return e, err
	}
	request, err := c.store.Create(storage.Ref{Kind: kind, Namespace: ref.Namespace, Name: ref.Name}, fresh)
	if err != nil {
		return nil, refusal.Invalid("spec", "%v", err)
	}
	if err := request.Do(ctx).Error(); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, explainWebhook(storage.Refused(err))
	}
	return c.open(ctx, kind, ref)
}

// Ref names the entity, with its id.
func (e *entity) Ref() Ref { return Ref{Namespace: e.ref.Namespace, Name: e.ref.Name, ID: e.id} }

// Basis reads the entity's current basis.
func (e *entity) Basis(ctx context.Context) (basis Basis, err error) {
	err = e.read(ctx, func(s *storage.Snapshot) error {
		basis = basisOf(s.Head)
		return nil
	})
	return basis, err
}

// Reload makes the handle usable again after [ErrUncertain], and returns the current basis.
// It does not settle the uncertain write, which may still commit later. Only resending a fixed request does.
func (e *entity) Reload(ctx context.Context) (Basis, error) {
	e.mu.Lock()
	doubts := e.doubts
	e.mu.Unlock()
	head, err := e.head(ctx)
	if err != nil {
		return Basis{}, public(err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.reloaded = max(e.reloaded, doubts)
	return basisOf(head), nil
}

// usable refuses a write or a current read on a handle that is closed or needs a Reload.
func (e *entity) usable() error {
	if err := e.client.checkOpen(); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.doubts > e.reloaded {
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
	if err == nil {
		err = e.checkIsOwn(head)
	}
	if err != nil {
		return nil, err
	}
	return head, nil
}

// checkIsOwn refuses a head that is being deleted, or is a namesake's.
func (e *entity) checkIsOwn(head v1alpha1.Head) error {
	switch {
	case head.GetDeletionTimestamp() != nil:
		return errDeleting(e.ref)
	case e.id != "" && head.GetState().ID != e.id:
		return refusal.New(v1alpha1.ReasonBasisConflict, "", "%s %q has id %s, not %s: it is another entity of the same name",
			e.ref.Kind, e.ref.Name, head.GetState().ID, e.id)
	}
	return nil
}

// read is a current read: it calls f with a new Snapshot, and again if that is superseded. Its errors are public.
func (e *entity) read(ctx context.Context, f func(*storage.Snapshot) error) error {
	if err := e.usable(); err != nil {
		return err
	}
	return public(e.readStored(ctx, f))
}

// readStored is read for what an uncertain write cannot change: receipts, and messages already seen.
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
