package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const (
	namedOffenders = 10

	// turnCost is the work after which a scan goes to the back of the queue, so that no collection keeps a worker.
	turnCost = expression.Second / 10
	// Reading an item costs something too, however simple the contract.
	readCostPerItem, readCostPerByte = 1000, 2
)

// upgrade checks every item of a Memories against its pending contract, and switches to it once all pass.
type upgrade struct{ *heads }

// upgradeMemory is the latest scan, finished or not.
//
// Each turn of a scan reads the newest state. That is sound because every write since the contract became
// pending has passed it: an item that changes behind the scan is valid. It may have been an offender,
// though, so a scan that finds any is repeated if the collection has changed since the scan began.
type upgradeMemory struct {
	pending  v1alpha1.PendingContract
	sequence int64
	began    time.Time
	// nextID is the item with which the next turn starts.
	nextID   string
	finished bool

	offenders int
	// names has the first offenders, by id and key only, since a status must hold no content.
	names []string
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
	state, scan, now := head.GetState(), &e.upgrade, u.clock.Now()
	if state.PendingContract == nil || state.Restoring {
		return ctrl.Result{}, nil
	}
	pending := *state.PendingContract
	if scan.pending == pending && scan.finished {
		if scan.sequence == state.Sequence {
			return ctrl.Result{}, nil
		}
		if now.Before(scan.notBefore) {
			return ctrl.Result{RequeueAfter: scan.notBefore.Sub(now)}, nil
		}
	}
	if scan.pending != pending || scan.finished {
		*scan = upgradeMemory{pending: pending, sequence: state.Sequence, began: now}
	}
	reachedEnd, err := u.takeTurn(ctx, head.(*v1alpha1.Memories), scan)
	switch {
	case err != nil:
		return ctrl.Result{}, err
	case !reachedEnd:
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	case scan.offenders == 0:
		return ctrl.Result{}, u.switchContract(ctx, head, pending)
	}
	name, pause := naming.Contract(pending.Key, pending.Version), max(10*u.clock.Since(scan.began), time.Second)
	log.FromContext(ctx).Info("Items break the pending contract", "contract", name, "items", scan.offenders)
	scan.finished, scan.notBefore = true, scan.began.Add(pause)
	e.note(func(f *findings) { f.scanned, f.offenders = pending, scan.advice(name) })
	u.archivist.ring(ctx, head, 0)
	if scan.sequence != state.Sequence {
		// The events of those changes were used up by the turns.
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	}
	return ctrl.Result{}, nil
}

func (u upgrade) switchContract(ctx context.Context, head v1alpha1.Head, pending v1alpha1.PendingContract) error {
	_, err := u.Store.Ask(ctx, head, v1alpha1.ManagerRequest{SwitchContract: &pending})
	if isOutdated(err) {
		return nil
	}
	if err == nil {
		name := naming.Contract(pending.Key, pending.Version)
		log.FromContext(ctx).Info("Switched to a contract that every item passes", "contract", name)
	}
	return err
}

// takeTurn checks the next items against the pending contract, until it has spent turnCost.
func (u upgrade) takeTurn(ctx context.Context, m *v1alpha1.Memories, scan *upgradeMemory) (reachedEnd bool, err error) {
	contracts, err := u.Contracts.For(ctx, m.Namespace, m.State, m.Spec)
	if err != nil {
		return false, err
	}
	pending, err := contracts.Pinned(scan.pending.PinnedContract)
	if err != nil {
		return false, err
	}
	// A turn that fails changes nothing, so that its retry counts no offender twice.
	turn, spent := *scan, expression.Cost(0)
	for item, err := range u.Store.Snapshot(m).ItemsFrom(ctx, scan.nextID) {
		if err != nil {
			return false, err
		}
		if spent >= turnCost {
			turn.nextID = item.ID
			*scan = turn
			return false, nil
		}
		budget := expression.NewBudget(contract.WriteBudget, ctx.Done())
		if err := pending.Check(item.Value, budget); refusal.Is(err, v1alpha1.ReasonContractViolation) {
			turn.addOffender(item)
		} else if err != nil {
			return false, err
		}
		bytes := len(item.Value.Content) + len(item.Value.Metadata)
		spent += contract.WriteBudget - budget.Left() + expression.Cost(readCostPerItem+readCostPerByte*bytes)
	}
	*scan = turn
	return true, nil
}

func (m *upgradeMemory) addOffender(item memories.Item) {
	if m.offenders++; m.offenders > namedOffenders {
		return
	}
	name := item.ID
	if item.Key != "" {
		name += fmt.Sprintf(" (key %q)", item.Key)
	}
	m.names = append(m.names, name)
}

func (m *upgradeMemory) advice(contractName string) string {
	list := strings.Join(m.names, ", ")
	if unnamed := m.offenders - len(m.names); unnamed > 0 {
		list += fmt.Sprintf(", and %d more", unnamed)
	}
	return fmt.Sprintf("Update or delete the items that break contract %s: %s", contractName, list)
}
