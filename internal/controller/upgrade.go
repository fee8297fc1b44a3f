package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const namedOffenders = 10

// upgrade checks every item of a Memories against its pending contract, and switches to it once all pass.
type upgrade struct{ *heads }

type upgradeMemory struct {
	scanned  v1alpha1.PendingContract
	sequence int64
	// notBefore paces the scans of a busy collection, so that they take a small share of the time.
	notBefore time.Time
}

var hasPendingContract = predicate.NewPredicateFuncs(func(object client.Object) bool {
	return object.(v1alpha1.Head).GetState().PendingContract != nil
})

func (u upgrade) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	head, e, err := u.load(ctx, request.NamespacedName)
	if head == nil || head.GetDeletionTimestamp() != nil {
		return ctrl.Result{}, err
	}
	state, memory, start := head.GetState(), &e.upgrade, u.clock.Now()
	if state.PendingContract == nil || state.Restoring {
		return ctrl.Result{}, nil
	}
	pending := *state.PendingContract
	if memory.scanned == pending && memory.sequence == state.Sequence {
		return ctrl.Result{}, nil
	}
	if memory.scanned == pending && start.Before(memory.notBefore) {
		return ctrl.Result{RequeueAfter: memory.notBefore.Sub(start)}, nil
	}
	offenders, err := u.scan(ctx, head.(*v1alpha1.Memories))
	if err != nil {
		return ctrl.Result{}, err
	}
	if offenders == "" {
		if _, err := u.Store.Ask(ctx, head, v1alpha1.ManagerRequest{SwitchContract: &pending}); !isOutdated(err) {
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, nil
	}
	*memory = upgradeMemory{scanned: pending, sequence: state.Sequence, notBefore: start.Add(max(10*u.clock.Since(start), time.Second))}
	e.note(func(f *findings) { f.scanned, f.offenders = pending, offenders })
	u.archivist.ring(ctx, head, 0)
	return ctrl.Result{}, nil
}

// scan says which items break the pending contract. It gives ids and keys only, since a status must hold no content.
func (u upgrade) scan(ctx context.Context, m *v1alpha1.Memories) (string, error) {
	contracts, err := u.Contracts.For(ctx, m.Namespace, m.State, m.Spec)
	if err != nil {
		return "", err
	}
	pending, err := contracts.Pinned(m.State.PendingContract.PinnedContract)
	if err != nil {
		return "", err
	}
	var names []string
	total := 0
	for item, err := range u.Store.Snapshot(m).Items(ctx) {
		if err == nil {
			err = pending.Check(item.Value, new(contract.WriteBudget))
		}
		if err == nil {
			continue
		}
		if !refusal.Is(err, v1alpha1.ReasonContractViolation) {
			return "", err
		}
		if total++; total <= namedOffenders {
			name := item.ID
			if item.Key != "" {
				name += fmt.Sprintf(" (key %q)", item.Key)
			}
			names = append(names, name)
		}
	}
	if total == 0 {
		return "", nil
	}
	if total > len(names) {
		names = append(names, fmt.Sprintf("and %d more", total-len(names)))
	}
	return fmt.Sprintf("Update or delete the items that break contract %s: %s", pending.Name(), strings.Join(names, ", ")), nil
}
