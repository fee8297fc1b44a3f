package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// An Operation names a fixed request for the life of its entity. Within a [Client.Window], leave ContextID empty.
type Operation = v1alpha1.Operation

// A Receipt is the lasting result of a fixed request. It lists only real changes, and holds no text.
type Receipt = v1alpha1.Receipt

// Receipt looks up the receipt of an operation, which is how a caller learns after a crash whether a step was done.
//
// It works on a handle that needs a Reload, but there a missing receipt is [ErrUncertain]. So is the missing
// receipt of an uncertain request of this handle, until that is resent. Likewise, a request of a process that
// crashed may commit after Receipt found nothing; the operation is still stored only once.
func (e *entity) Receipt(ctx context.Context, op Operation) (receipt Receipt, found bool, err error) {
	if op.ContextID, err = e.client.stamp("operation.contextId", op.ContextID); err == nil {
		err = journal.CheckOperation(op)
	}
	if err != nil {
		return Receipt{}, false, public(err)
	}
	stored, found, err := e.lookUp(ctx, op)
	return stored.Receipt, found, public(err)
}

func (e *entity) lookUp(ctx context.Context, op Operation) (stored journal.StoredReceipt, found bool, err error) {
	err = e.readStored(ctx, func(s *storage.Snapshot) (err error) {
		stored, found, err = s.Receipt(ctx, op)
		return err
	})
	if err != nil || found {
		return stored, found, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.doubts > e.reloaded || slices.Contains(slices.Collect(maps.Values(e.unsettled)), op) {
		err = fmt.Errorf("%w: %q at %q has no receipt yet, but may still commit; call Reload and send the fixed request again",
			ErrUncertain, op.ContextID, op.Position)
	}
	return stored, false, err
}

// confirm returns the receipt of exactly this fixed request, and executes nothing.
func (e *entity) confirm(ctx context.Context, request v1alpha1.Request, options []WriteOption) (Receipt, bool, error) {
	p, err := e.prepare(request, options)
	if err != nil {
		return Receipt{}, false, public(err)
	}
	stored, found, err := e.lookUp(ctx, *p.request.Operation)
	if found {
		err = stored.Matches(p.digest)
	}
	if err != nil {
		return Receipt{}, false, public(err)
	}
	return stored.Receipt, found, nil
}

// writeFixed sends a request that has an operation.
func (e *entity) writeFixed(ctx context.Context, request v1alpha1.Request, options []WriteOption) (Receipt, error) {
	p, err := e.prepare(request, options)
	if err != nil {
		return Receipt{}, public(err)
	}
	receipt, err := e.sendFixed(ctx, p)
	if err != nil {
		return Receipt{}, public(err)
	}
	return receipt, nil
}

func (e *entity) sendFixed(ctx context.Context, p prepared) (Receipt, error) {
	op := *p.request.Operation
	out, err := e.send(ctx, p)
	if err == nil || refusal.Is(err, v1alpha1.ReasonBasisConflict) && p.resourceVersion == "" {
		// Either way, an earlier copy of the request that arrives late will change nothing.
		e.mu.Lock()
		delete(e.unsettled, p.digest)
		e.mu.Unlock()
	}
	switch {
	case p.resourceVersion != "" && refusal.Is(err, v1alpha1.ReasonBasisConflict):
		// The API server compares resourceVersions before Mnemo can find the receipt of an earlier attempt.
		stored, found, failed := e.lookUp(ctx, op)
		if found {
			return stored.Receipt, stored.Matches(p.digest)
		}
		if failed != nil && !errors.Is(failed, ErrUncertain) {
			return Receipt{}, failed
		}
		return Receipt{}, err
	case err != nil:
		return Receipt{}, err
	case out.commit != nil:
		return journal.ReceiptOf(e.id, *out.commit), nil
	}
	return e.replayed(ctx, out.head, op)
}

// replayed finds the receipt of a request that was accepted without a new commit.
func (e *entity) replayed(ctx context.Context, head v1alpha1.Head, op Operation) (Receipt, error) {
	stored, found, err := e.client.store.Snapshot(head).Receipt(ctx, op)
	if errors.Is(err, journal.ErrSuperseded) {
		stored, found, err = e.lookUp(ctx, op)
	}
	if err == nil && !found {
		err = refusal.New(v1alpha1.ReasonCorrupt, "", "the archive does not hold it")
	}
	if err != nil {
		return Receipt{}, fmt.Errorf("the request was stored by an earlier call, but its receipt cannot be read: %w", err)
	}
	return stored.Receipt, nil
}
