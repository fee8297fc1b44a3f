package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=views,verbs=get;list;watch
// +kubebuilder:rbac:groups=mnemo.dev,resources=views/status,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch

const (
	// captureTimeout frees a worker from a View that cannot be captured in any useful time.
	captureTimeout = time.Minute
	// viewRetry is how soon a View is tried again after a failure whose end no event announces.
	viewRetry = 2 * time.Second
)

// views writes each View's capture to its status.
type views struct {
	base
	followed *following
}

// Reconcile reads the View and its sources from the API server, so that a first capture sees every earlier write.
func (r views) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	started, cached := r.clock.Now(), metadataOf(viewKind)
	if err := r.client.Get(ctx, request.NamespacedName, cached); err != nil {
		if apierrors.IsNotFound(err) {
			r.followed.forget(request.NamespacedName)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if wait := r.followed.due(cached).Sub(started); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	var v v1alpha1.View
	if err := r.live.Get(ctx, request.NamespacedName, &v); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if view.Validate(v.Spec) == nil {
		// Following comes before reading, so that no change falls between the two.
		r.followed.follow(&v)
	}
	captured, failure := r.capture(ctx, &v)
	if ctx.Err() != nil {
		return ctrl.Result{}, nil
	}
	written, err := r.publish(ctx, &v, captured, failure)
	if err != nil && !apierrors.IsConflict(err) && !view.IsKept(&v) && failure == nil {
		// Whatever keeps the new entries out must not keep the old ones in.
		failure = fmt.Errorf("the entries could not be stored: %w", err)
		written, err = r.publish(ctx, &v, v1alpha1.Capture{}, failure)
	}
	if apierrors.IsConflict(err) {
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	}
	r.followed.rest(&v, started.Add(view.Pause(written, r.clock.Since(started))))
	if reason := reasonOf(failure); err == nil && (reason == v1alpha1.ReasonBusy || reason == v1alpha1.ReasonCorrupt) {
		return ctrl.Result{RequeueAfter: viewRetry}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

// capture returns what the status should hold. With an error that is nothing, unless the View keeps its capture.
func (r views) capture(ctx context.Context, v *v1alpha1.View) (v1alpha1.Capture, error) {
	if v.DeletionTimestamp != nil {
		return v1alpha1.Capture{}, refusal.New(v1alpha1.ReasonTargetNotFound, "", "the View is being deleted")
	}
	ctx, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	if view.IsKept(v) {
		return r.Capturer.Erase(ctx, v)
	}
	rest, err := json.Marshal(v1alpha1.View{ObjectMeta: v.ObjectMeta, Spec: v.Spec})
	if err != nil {
		return v1alpha1.Capture{}, err
	}
	return r.Capturer.Capture(ctx, v, view.Options{MaxBytes: view.Room(len(rest))})
}

// publish writes the status if it has changed, and returns how many bytes of status that wrote.
func (r views) publish(ctx context.Context, v *v1alpha1.View, captured v1alpha1.Capture, failure error) (int, error) {
	next := *v
	next.Status = v1alpha1.ViewStatus{
		ObservedGeneration: v.Generation,
		Conditions:         r.transition(v.Status.Conditions, viewConditions(v.Generation, captured, failure)),
		Capture:            captured,
	}
	before, errBefore := json.Marshal(v.Status)
	after, errAfter := json.Marshal(next.Status)
	if err := errors.Join(errBefore, errAfter); err != nil || bytes.Equal(before, after) {
		return 0, err
	}
	if err := r.client.Status().Update(ctx, next.DeepCopy()); err != nil {
		return len(after), err
	}
	r.announce(v, v.Status.Conditions, next.Status.Conditions)
	return len(after), nil
}

// reasonOf takes an error that is no refusal for one that may pass.
func reasonOf(err error) v1alpha1.Reason {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused.Reason
	}
	if err != nil {
		return v1alpha1.ReasonBusy
	}
	return ""
}

func viewConditions(generation int64, captured v1alpha1.Capture, failure error) []metav1.Condition {
	var unready problem
	companion := v1alpha1.ConditionStalled
	if erased := view.DescribeErased(captured); erased != "" {
		unready = problem{v1alpha1.ReasonErased, erased}
	} else if captured.Basis == nil {
		reason := reasonOf(failure)
		unready = problemOf(failure, string(reason))
		if reason == v1alpha1.ReasonTargetNotFound || reason == v1alpha1.ReasonBusy {
			companion = v1alpha1.ConditionReconciling
		}
	}
	conditions := []metav1.Condition{unready.condition(v1alpha1.ConditionReady, "Captured", "The entries are complete at status.basis")}
	if unready.reason != "" {
		conditions = append(conditions, problem{}.condition(companion, unready.reason, unready.message))
	}
	for i := range conditions {
		conditions[i].ObservedGeneration = generation
	}
	return conditions
}
