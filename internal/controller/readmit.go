package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// readmitPeriod is how often a head is sent again while the cluster has no webhook configuration.
const readmitPeriod = 5 * time.Second

// isLeftOver reports whether only other people's finalizers keep a deleted head.
func isLeftOver(head v1alpha1.Head) bool { return !isLive(head) && !isFinalizing(head) }

func mayNeedAdmission(head v1alpha1.Head) bool { return head.GetState().Restoring || isLeftOver(head) }

// readmit sends an empty patch to a head that admission may have missed, since only the webhook writes a state.
// The webhook then marks a restored head as restoring, or erases a deleted one. Otherwise the patch stores nothing.
func readmit(ctx context.Context, p *pass) (ctrl.Result, error) {
	if journal.IsRemains(p.head.GetState()) && isLeftOver(p.head) {
		return ctrl.Result{}, client.IgnoreNotFound(reportDeleted(ctx, p))
	}
	// The answer is read into an empty head, since the informer's shows a mark that may not be stored.
	stored := storage.NewHead(p.kind)
	stored.SetNamespace(p.key.Namespace)
	stored.SetName(p.key.Name)
	if err := p.client.Patch(ctx, stored, client.RawPatch(types.MergePatchType, []byte("{}"))); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	state := stored.GetState()
	if journal.IsUnadmitted(stored, state) || isLeftOver(stored) && !journal.IsRemains(state) {
		log.FromContext(ctx).Info(
			"Waiting for the webhook configuration, without which a head cannot be marked or erased")
		return ctrl.Result{RequeueAfter: readmitPeriod}, nil
	}
	return ctrl.Result{}, nil
}

// reportDeleted replaces the conditions of an erased head, which would otherwise say that it is ready.
func reportDeleted(ctx context.Context, p *pass) error {
	head, status := p.head, p.head.GetStatus()
	next := conditions.Date(status.Conditions, conditions.OfDeletedHead(), p.Clock.Now())
	if equality.Semantic.DeepEqual(next, status.Conditions) {
		return nil
	}
	log.FromContext(ctx).Info("Erased a deleted head that another finalizer keeps", "finalizers", head.GetFinalizers())
	patch := unlessChanged(head.DeepCopyObject().(client.Object))
	status.Conditions = next
	return p.client.Status().Patch(ctx, head, patch)
}
