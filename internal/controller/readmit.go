package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// readmitPeriod is how often a head is sent again while the cluster has no webhook configuration.
const readmitPeriod = 5 * time.Second

// readmission sends an empty patch to a head that admission may have missed, since only the webhook writes a state.
// The webhook then marks a restored head as restoring, or erases a deleted one. Otherwise the patch stores nothing.
type readmission struct {
	base
	kind v1alpha1.EntityKind
}

func setupReadmission(mgr ctrl.Manager, b base, kind v1alpha1.EntityKind) error {
	wanted := predicate.NewPredicateFuncs(func(object client.Object) bool {
		head := object.(v1alpha1.Head)
		return head.GetState().Restoring || isLeftOver(head)
	})
	return ctrl.NewControllerManagedBy(mgr).Named(kind.Resource()+"-readmission").WithOptions(b.sharedWorkers(4, shortBackoff, nil)).
		For(storage.NewHead(kind), builder.WithPredicates(wanted)).Complete(readmission{b, kind})
}

// slimHead prepares a head for the informer. The signs of a restore are read before managedFields is dropped,
// so every reconciler sees such a head as restoring from the start.
func slimHead(object any) (any, error) {
	if head, ok := object.(v1alpha1.Head); ok {
		journal.MarkUnadmitted(head)
	}
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	return object, nil
}

// isLeftOver reports whether only other people's finalizers keep a deleted head.
func isLeftOver(head v1alpha1.Head) bool {
	return head.GetDeletionTimestamp() != nil && !controllerutil.ContainsFinalizer(head, v1alpha1.FinalizerArchive)
}

func (r readmission) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	head := storage.NewHead(r.kind)
	if err := r.client.Get(ctx, request.NamespacedName, head); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if journal.IsRemains(head.GetState()) && isLeftOver(head) {
		return ctrl.Result{}, client.IgnoreNotFound(r.reportDeleted(ctx, head))
	}
	if !head.GetState().Restoring && !isLeftOver(head) {
		return ctrl.Result{}, nil
	}
	// The answer is read into an empty head, since the informer's shows a mark that may not be stored.
	stored := storage.NewHead(r.kind)
	stored.SetNamespace(request.Namespace)
	stored.SetName(request.Name)
	if err := r.client.Patch(ctx, stored, client.RawPatch(types.MergePatchType, []byte("{}"))); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if state := stored.GetState(); journal.IsUnadmitted(stored, state) || isLeftOver(stored) && !journal.IsRemains(state) {
		log.FromContext(ctx).Info("Waiting for the webhook configuration, without which a head cannot be marked or erased")
		return ctrl.Result{RequeueAfter: readmitPeriod}, nil
	}
	return ctrl.Result{}, nil
}

// reportDeleted replaces the conditions of an erased head, which would otherwise say that it is ready.
func (r readmission) reportDeleted(ctx context.Context, head v1alpha1.Head) error {
	deleted := problem{"Deleted", "The entity is deleted and its content is erased; another finalizer keeps this object"}
	before := head.GetStatus().Conditions
	conditions := r.transition(before, []metav1.Condition{deleted.condition(v1alpha1.ConditionReady, "", "")})
	if equality.Semantic.DeepEqual(conditions, before) {
		return nil
	}
	log.FromContext(ctx).Info("Erased a deleted head that another finalizer keeps", "finalizers", head.GetFinalizers())
	patch := client.MergeFromWithOptions(head.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	head.GetStatus().Conditions = conditions
	return r.client.Status().Patch(ctx, head, patch)
}
