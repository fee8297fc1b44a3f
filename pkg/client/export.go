package client

import (
	"context"
	"io"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/backup"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// An Inventory says what was exported, restored or verified.
type Inventory struct {
	Kind  v1alpha1.EntityKind `json:"kind"`
	Basis Basis               `json:"basis"`
	// Count is the number of items or messages.
	Count int64 `json:"count"`
	// Receipts is the number of fixed requests that the entity has stored.
	Receipts int64 `json:"receipts"`
	// Warning is what the cluster had to say about a restore that succeeded, if anything:
	// for example, that another entity of the namespace has the same id.
	Warning string `json:"warning,omitempty"`
}

func inventoryOf(head v1alpha1.Head, counts backup.Counts) Inventory {
	count := counts.Items + counts.Messages
	return Inventory{Kind: head.EntityKind(), Basis: basisOf(head), Count: count, Receipts: counts.Receipts}
}

// Export streams the entity's content, receipts, labels, annotations and settings to w, as of one basis,
// while writers go on. Equal entities give equal bytes.
// What it wrote before an error is not valid JSON, and cannot be restored.
//
// A delete removes old Pages at once. If the entity is too large for the Client's cache,
// a delete during the export can therefore end it with [ErrBusy]; see [WithCacheBytes].
func (e *entity) Export(ctx context.Context, w io.Writer) (Inventory, error) {
	snapshot, err := e.prefetched(ctx)
	if err != nil {
		return Inventory{}, err
	}
	out := backup.NewWriter(contextWriter{ctx, w}, backup.HeaderOf(snapshot.Head))
	if err := snapshot.Walk(ctx, out); err != nil {
		return Inventory{}, public(err)
	}
	counts, err := out.Close()
	if err != nil {
		return Inventory{}, err
	}
	return inventoryOf(snapshot.Head, counts), nil
}

// prefetched returns the current Snapshot for a long read that cannot start again, with its Pages cached if they fit.
func (e *entity) prefetched(ctx context.Context) (*storage.Snapshot, error) {
	return read(ctx, e, func(s *storage.Snapshot) (*storage.Snapshot, error) { return s, s.Prefetch(ctx) })
}

// contextWriter lets a context end an export that has every Page cached, and so makes no request.
type contextWriter struct {
	ctx context.Context
	w   io.Writer
}

func (c contextWriter) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}

// Verify reads every Page past the cache, and makes each check of [Client.Restore]:
// digests, ids, values against the contract, receipts and counts. Damage is [ErrCorrupt], and is named.
func (e *entity) Verify(ctx context.Context) (Inventory, error) {
	return read(ctx, e, func(s *storage.Snapshot) (Inventory, error) {
		contracts, err := e.client.store.Contracts(ctx, e.ref.Namespace, s.State.Contract)
		if err != nil {
			return Inventory{}, err
		}
		counts, err := e.client.store.Verify(ctx, s.Head, contracts)
		if err != nil {
			return Inventory{}, err
		}
		return inventoryOf(s.Head, counts), nil
	})
}
