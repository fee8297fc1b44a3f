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
	if op.ContextID, err = e.client.contextIDFor("operation.contextId", op.ContextID); err != nil {
		return Receipt{}, false, public(err)
	}
	if err := journal.CheckOperation(op); err != nil {
		return Receipt{}, false, public(err)
	}
	stored, found, err := e.lookUp(ctx, op)
	return stored.Receipt, found, public(err)
}

// Receipts returns the receipts of all the operations of one context, by their positions. It reads no items or
// messages. Within a [Client.Window], leave contextID empty.
func (e *entity) Receipts(ctx context.Context, contextID string) (map[string]Receipt, error) {
	contextID, err := e.client.contextIDFor("contextId", contextID)
	if err != nil {
		return nil, public(err)
	}
	return read(ctx, e, func(s *storage.Snapshot) (map[string]Receipt, error) {
		receipts := map[string]Receipt{}
		for stored, err := range s.Receipts(ctx) {
			if err != nil {
				return nil, err
			}
			if stored.Operation.ContextID == contextID {
				receipts[stored.Operation.Position] = stored.Receipt
			}
		}
		return receipts, nil
	})
}

// lookUp finds a stored receipt. A missing one is ErrUncertain if a write of this handle may still store it.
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
	if e.uncertainWrites > e.reloaded || slices.Contains(slices.Collect(maps.Values(e.unsettled)), op) {
		err = fmt.Errorf("%w: %q at %q has no receipt yet, but may still commit; "+
			"call Reload and send the fixed request again", ErrUncertain, op.ContextID, op.Position)
	}
	return stored, false, err
}

// confirm returns the receipt of exactly this fixed request, and executes nothing.
func (e *entity) confirm(ctx context.Context, request v1alpha1.Request, options []WriteOption) (Receipt, bool, error) {
	p, err := e.prepare(request, options)
	if err != nil {
		return Receipt{}, false, public(err)
	}
	return e.receiptOf(ctx, p)
}

func (e *entity) receiptOf(ctx context.Context, p prepared) (Receipt, bool, error) {
	stored, found, err := e.lookUp(ctx, *p.Operation)
	if found {
		err = stored.Matches(p.Digest)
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
	strict := p.ResourceVersion != ""
	out, err := e.send(ctx, p)
	conflict := refusal.Is(err, v1alpha1.ReasonBasisConflict)
	if err == nil || conflict && !strict {
		// The request has its receipt, or its basis is stale for good. So a copy that arrives late will do nothing.
		e.mu.Lock()
		delete(e.unsettled, p.Digest)
		e.mu.Unlock()
	}
	if conflict && strict {
		// The API server compares resourceVersions before Mnemo can find the receipt of an earlier attempt.
		receipt, found, failure := e.receiptOf(ctx, p)
		if found || failure != nil && !errors.Is(failure, ErrUncertain) {
			*p.replayed = found
			return receipt, failure
		}
	}
	if err != nil {
		return Receipt{}, public(err)
	}
	*p.replayed = out.Replayed
	return out.Receipt, nil
}
