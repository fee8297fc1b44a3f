package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=contentcontracts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=mnemo.dev,resources=contentcontracts/status,verbs=patch

// settleTime lets a write that pinned a contract just before its deletion land and be seen.
const settleTime = 2 * time.Second

// contracts reports whether a ContentContract compiles, and keeps a deleted one while a Memories uses it.
type contracts struct{ base }

func setupContracts(mgr ctrl.Manager, b base) error {
	return ctrl.NewControllerManagedBy(mgr).For(&v1alpha1.ContentContract{}).WithOptions(b.sharedWorkers(2, shortBackoff, nil)).Complete(contracts{b})
}

func (c contracts) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	var object v1alpha1.ContentContract
	if err := c.client.Get(ctx, request.NamespacedName, &object); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	var unready problem
	if object.DeletionTimestamp != nil {
		if wait := settleTime - c.clock.Since(object.DeletionTimestamp.Time); wait > 0 {
			return ctrl.Result{RequeueAfter: wait}, nil
		}
		user, err := c.user(ctx, c.client, &object)
		if err == nil && user == "" {
			user, err = c.user(ctx, c.live, &object)
		}
		if err != nil {
			return result, err
		}
		if user == "" {
			log.FromContext(ctx).Info("Releasing a deleted contract, which no Memories uses")
			return result, c.release(ctx, &object, v1alpha1.FinalizerInUse)
		}
		unready = problem{"InUse", fmt.Sprintf("Deletion waits while Memories %q uses this contract", user)}
		result.RequeueAfter = settleTime
	}
	return result, client.IgnoreNotFound(c.report(ctx, &object, unready))
}

// user names a Memories that uses the contract, if there is one.
func (contracts) user(ctx context.Context, from client.Reader, object *v1alpha1.ContentContract) (string, error) {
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

func (c contracts) report(ctx context.Context, object *v1alpha1.ContentContract, unready problem) error {
	status := v1alpha1.ContentContractStatus{ObservedGeneration: object.Generation}
	var stalled []metav1.Condition
	compiled, err := c.Contracts.Compile(ctx, object)
	switch {
	case err == nil:
		status.Digest = compiled.Pin().Digest
	case ctx.Err() != nil:
		return err
	default:
		unready = problemOf(err, string(v1alpha1.ReasonInvalid))
		stalled = append(stalled, problem{}.condition(v1alpha1.ConditionStalled, unready.reason, unready.message))
	}
	before := object.DeepCopy()
	status.Conditions = c.transition(before.Status.Conditions, append(stalled, unready.condition(v1alpha1.ConditionReady, "Compiled", "The checks compile")))
	if equality.Semantic.DeepEqual(status, before.Status) {
		return nil
	}
	object.Status = status
	if err := c.client.Status().Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	c.announce(object, before.Status.Conditions, status.Conditions)
	return nil
}
