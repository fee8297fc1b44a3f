package controller

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=contentcontracts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=mnemo.dev,resources=contentcontracts/status,verbs=patch

// settleTime lets a write that pinned a contract just before its deletion land and be seen.
const settleTime = 2 * time.Second

// contractReconciler reports whether a ContentContract compiles, and keeps a deleted one while a Memories uses it.
type contractReconciler struct{ deps }

func setupContracts(mgr ctrl.Manager, d deps) error {
	return d.newController(mgr, "contentcontract", pool{workers: 2}).For(&v1alpha1.ContentContract{}).
		Complete(reconcile.AsReconciler(d.client, contractReconciler{d}))
}

func (c contractReconciler) Reconcile(ctx context.Context, object *v1alpha1.ContentContract) (ctrl.Result, error) {
	if object.DeletionTimestamp == nil {
		return ctrl.Result{}, client.IgnoreNotFound(c.report(ctx, object, ""))
	}
	if wait := settleTime - c.Clock.Since(object.DeletionTimestamp.Time); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	// The informer is cheap to ask, but only the API server can show that there is no user.
	user, err := userOf(ctx, c.client, object)
	if err == nil && user == "" {
		user, err = userOf(ctx, c.live, object)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	if user == "" {
		log.FromContext(ctx).Info("Releasing a deleted contract, which no Memories uses")
		return ctrl.Result{}, c.removeFinalizer(ctx, object, v1alpha1.FinalizerInUse)
	}
	return ctrl.Result{RequeueAfter: settleTime}, client.IgnoreNotFound(c.report(ctx, object, user))
}

// userOf names a Memories that uses the contract, if there is one. It takes the first by name, for a steady status.
func userOf(ctx context.Context, from client.Reader, object *v1alpha1.ContentContract) (string, error) {
	var all v1alpha1.MemoriesList
	if err := from.List(ctx, &all, client.InNamespace(object.Namespace)); err != nil {
		return "", err
	}
	ref, first := v1alpha1.ContractReference{Key: object.Spec.Key, Version: object.Spec.Version}, ""
	for _, m := range all.Items {
		if slices.Contains(memories.NeededContracts(m.State, m.Spec), ref) && (first == "" || m.Name < first) {
			first = m.Name
		}
	}
	return first, nil
}

func (c contractReconciler) report(ctx context.Context, object *v1alpha1.ContentContract, user string) error {
	status := v1alpha1.ContentContractStatus{ObservedGeneration: object.Generation}
	compiled, err := c.Contracts.Compile(ctx, object)
	if err == nil {
		status.Digest = compiled.Pin().Digest
	} else if ctx.Err() != nil {
		return err
	}
	before := object.DeepCopy()
	status.Conditions = conditions.Date(before.Status.Conditions, conditions.OfContract(err, user), c.Clock.Now())
	if equality.Semantic.DeepEqual(status, before.Status) {
		return nil
	}
	object.Status = status
	if err := c.client.Status().Patch(ctx, object, unlessChanged(before)); err != nil {
		return err
	}
	c.announce(object, before.Status.Conditions, status.Conditions)
	return nil
}
