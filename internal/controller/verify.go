package controller

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

func isRestoring(head v1alpha1.Head) bool { return isLive(head) && head.GetState().Restoring }

// verifyRestore opens a restored head for use once its contracts and Pages are all there, in whatever order they came.
func verifyRestore(ctx context.Context, p *pass) (ctrl.Result, error) {
	if err := checkComplete(ctx, p); err != nil {
		// The reporter logs the cause when it writes it to the status.
		problem := conditions.ProblemOf(err, conditions.ReasonRestoring)
		p.noteAndReport(func(f *conditions.Findings) { f.Restoring = problem })
		// Pages are not watched, so this polls, ever more slowly for a restore that was given up.
		age := p.Clock.Since(p.head.GetCreationTimestamp().Time)
		return ctrl.Result{RequeueAfter: min(max(age/10, 250*time.Millisecond), 30*time.Second)}, nil
	}
	if _, err := p.Writes.Ask(ctx, p.head, v1alpha1.ManagerRequest{Verified: true}); err != nil {
		return ctrl.Result{}, ignoreOutdated(err)
	}
	log.FromContext(ctx).Info("Verified a restored entity", "sequence", p.head.GetState().Sequence)
	return ctrl.Result{}, nil
}

func checkComplete(ctx context.Context, p *pass) (err error) {
	var contracts memories.Contracts
	if m, ok := p.head.(*v1alpha1.Memories); ok {
		if contracts, err = p.Contracts.For(ctx, m.Namespace, m.State, m.Spec); err != nil {
			return err
		}
		if _, err := contracts.AllPinned(m.State); err != nil {
			return err
		}
	}
	// Finding a Page that has yet to arrive is much cheaper than checking the content before it.
	if _, err := takeStock(ctx, p); err != nil {
		return err
	}
	_, err = p.Store.Verify(ctx, p.head, contracts)
	return err
}
