package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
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

// contractScan is the latest check of all items against a pending contract, finished or not.
//
// Each turn of a scan reads the newest state. That is sound because every write since the contract became
// pending has passed it: an item that changes behind the scan is valid. It may have been an offender,
// though, so a scan that finds any is repeated if the collection has changed since the scan began.
type contractScan struct {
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

func awaitsUpgrade(head v1alpha1.Head) bool {
	return isLive(head) && head.GetState().PendingContract != nil && !head.GetState().Restoring
}

// upgradeContract checks every item of a Memories against its pending contract, and switches to it once all pass.
func upgradeContract(ctx context.Context, p *pass) (ctrl.Result, error) {
	state, scan, now := p.head.GetState(), &p.scan, p.Clock.Now()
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
		*scan = contractScan{pending: pending, sequence: state.Sequence, began: now}
	}
	name := naming.ContractName(pending.Key, pending.Version)
	reachedEnd, err := scan.takeTurn(ctx, p.deps, p.head.(*v1alpha1.Memories))
	switch {
	case err != nil:
		return ctrl.Result{}, err
	case !reachedEnd:
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	case scan.offenders == 0:
		if _, err := p.Writes.Ask(ctx, p.head, v1alpha1.ManagerRequest{SwitchContract: &pending}); err != nil {
			return ctrl.Result{}, ignoreOutdated(err)
		}
		log.FromContext(ctx).Info("Switched to a contract that every item passes", "contract", name)
		return ctrl.Result{}, nil
	}
	log.FromContext(ctx).Info("Items break the pending contract", "contract", name, "items", scan.offenders)
	scan.finished, scan.notBefore = true, scan.began.Add(max(10*p.Clock.Since(scan.began), time.Second))
	p.note(func(f *conditions.Findings) { f.Scanned, f.Offenders = pending, scan.advice(name) })
	p.wakeJournal(p.key, 0)
	if scan.sequence != state.Sequence {
		// The collection changed during the scan. The turns used up those events, so no other would start the next.
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	}
	return ctrl.Result{}, nil
}

// takeTurn checks the next items against the pending contract, until it has spent turnCost.
func (s *contractScan) takeTurn(ctx context.Context, d deps, m *v1alpha1.Memories) (reachedEnd bool, err error) {
	contracts, err := d.Contracts.For(ctx, m.Namespace, m.State, m.Spec)
	if err != nil {
		return false, err
	}
	pending, err := contracts.Pinned(s.pending.PinnedContract)
	if err != nil {
		return false, err
	}
	// A turn that fails changes nothing, so that its retry counts no offender twice.
	turn, spent := *s, expression.Cost(0)
	for item, err := range d.Store.Snapshot(m).ItemsFrom(ctx, s.nextID) {
		if err != nil {
			return false, err
		}
		if spent >= turnCost {
			turn.nextID = item.ID
			*s = turn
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
	*s = turn
	return true, nil
}

func (s *contractScan) addOffender(item memories.Item) {
	s.offenders++
	if s.offenders > namedOffenders {
		return
	}
	name := item.ID
	if item.Key != "" {
		name += fmt.Sprintf(" (key %q)", item.Key)
	}
	s.names = append(s.names, name)
}

func (s *contractScan) advice(contractName string) string {
	list := strings.Join(s.names, ", ")
	if unnamed := s.offenders - len(s.names); unnamed > 0 {
		list += fmt.Sprintf(", and %d more", unnamed)
	}
	return fmt.Sprintf("Update or delete the items that break contract %s: %s", contractName, list)
}
