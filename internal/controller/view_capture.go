package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilwait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

const (
	// captureTimeout frees a worker from a View that cannot be captured in any useful time.
	captureTimeout = time.Minute
	// viewRetry is how soon a View is tried again after a failure whose end no event announces.
	viewRetry = 2 * time.Second
	// embedderRetry is the same for a View that has its entries, though by words alone.
	embedderRetry = 10 * time.Second
)

var (
	errViewDeleted = refusal.New(v1alpha1.ReasonTargetNotFound, "", "the View is being deleted")
	errOvertaken   = refusal.New(v1alpha1.ReasonBusy, "", "an entry was deleted while the View was being captured")
)

// viewCapturer writes each View's capture to its status.
type viewCapturer struct {
	viewWriter
	// wasted spaces out the captures of a View for which etcd's budget had no room when they were done.
	wasted workqueue.TypedRateLimiter[client.ObjectKey]
}

// Reconcile reads the View and its sources from the API server, so that a first capture sees every earlier write.
func (r viewCapturer) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	cached := metadataOf(viewKind)
	if err := r.client.Get(ctx, request.NamespacedName, cached); err != nil {
		if apierrors.IsNotFound(err) {
			r.tracker.forget(request.NamespacedName)
			r.wasted.Forget(request.NamespacedName)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	known, _ := r.tracker.lookUp(cached) // Nothing is known of a new spec, so that need not wait.
	if wait := known.pausedUntil.Sub(r.Clock.Now()); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	v := &v1alpha1.View{}
	if err := r.live.Get(ctx, request.NamespacedName, v); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// The View is followed before its sources are read, so that no change to them is missed.
	r.tracker.follow(v)
	switch {
	case v.DeletionTimestamp != nil:
		err = r.withdraw(ctx, v, errViewDeleted)
	case v.Restored != nil:
		result, err = r.restore(ctx, v)
	case !view.IsKept(v):
		result, err = r.refresh(ctx, v)
	case !view.HasFingerprint(v):
		err = r.fingerprint(ctx, v, v.Status.Capture)
	}
	if apierrors.IsConflict(err) {
		r.tracker.wakeCapturer(request.NamespacedName, 0)
		return ctrl.Result{}, nil
	}
	if ctx.Err() != nil {
		return ctrl.Result{}, nil
	}
	return result, client.IgnoreNotFound(err)
}

// refresh makes a new capture, and publishes it or the reason that there is none.
func (r viewCapturer) refresh(ctx context.Context, v *v1alpha1.View) (ctrl.Result, error) {
	key, start := client.ObjectKeyFromObject(v), r.tracker.startCapture()
	// Booking nothing shows whether the budget has any room, before the work of a capture.
	if refused := r.BookView(v.Namespace, v.Name, 0); refused != nil {
		// Views that were refused together would otherwise ask again in the same order, and the first always win.
		wait := utilwait.Jitter(viewRetry/2, 2)
		r.tracker.pause(v, start.time.Add(wait))
		return r.delay(ctx, v, refused, wait)
	}
	captured, failure := r.capture(ctx, v)
	if ctx.Err() != nil {
		return ctrl.Result{}, ctx.Err()
	}
	pace := func(written int) { r.tracker.pause(v, start.time.Add(view.Pause(written, r.Clock.Since(start.time)))) }
	pace(0)
	if refusal.Is(failure, v1alpha1.ReasonBusy) {
		return r.delay(ctx, v, failure, viewRetry)
	}
	status := r.statusOf(v, captured, failure)
	size, err := sizeWith(v, status)
	if err != nil {
		return ctrl.Result{}, err
	}
	if size > 0 && failure == nil {
		if refused := r.BookView(v.Namespace, v.Name, size); refused != nil {
			wait := r.wasted.When(key)
			r.tracker.pause(v, r.Clock.Now().Add(wait))
			return r.delay(ctx, v, refused, wait)
		}
	}
	r.wasted.Forget(key)
	if size > 0 {
		if err := r.publish(ctx, v, status); err != nil {
			return ctrl.Result{}, err
		}
		pace(size)
	}
	r.tracker.published(v, start)
	reason := v1alpha1.Reason(viewProblem(failure).Reason)
	switch reason {
	case v1alpha1.ReasonBusy, v1alpha1.ReasonCorrupt, v1alpha1.ReasonForbidden:
		log.FromContext(ctx).Error(failure, "Could not read the sources of a View")
		return ctrl.Result{RequeueAfter: viewRetry}, nil
	}
	log.FromContext(ctx).V(1).Info("Captured a View", "entries", captured.Count, "bytes", size, "refusal", reason)
	if view.IsKept(v) && !view.HasFingerprint(v) {
		return ctrl.Result{RequeueAfter: viewRetry}, nil
	}
	if !view.IsKept(v) && view.LacksEmbedder(captured) {
		return ctrl.Result{RequeueAfter: utilwait.Jitter(embedderRetry, 1)}, nil
	}
	return ctrl.Result{}, nil
}

// capture returns the entries that a View should show now, or nothing and the reason.
func (r viewCapturer) capture(ctx context.Context, v *v1alpha1.View) (v1alpha1.Capture, error) {
	ctx, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	started := r.Clock.Now()
	captured, err := r.Capturer.Capture(ctx, v, view.Options{MaxBytes: view.Room(v)})
	if err == nil {
		err = cmp.Or(view.CheckStorable(captured), view.CheckRecapture(v, captured))
	}
	if err == nil && r.Clock.Since(started) > view.WithdrawAfter {
		// The eraser would take out what was deleted meanwhile, but by now that text must not appear at all.
		var left v1alpha1.Capture
		if left, err = r.dropDeleted(ctx, v, captured); err == nil && view.DescribeErased(left) != "" {
			err = errOvertaken
		}
	}
	if err != nil {
		return v1alpha1.Capture{}, err
	}
	return captured, nil
}

// delay makes a View wait for its capture. Entries of its current spec are still right at their basis,
// so they stay, and the eraser sees to those that are deleted meanwhile.
func (r viewCapturer) delay(ctx context.Context, v *v1alpha1.View, cause error, by time.Duration) (ctrl.Result, error) {
	log.FromContext(ctx).V(1).Info("Postponed the capture of a View", "cause", cause.Error(), "wait", by)
	if !view.IsCurrent(v) && !conditions.ViewReports(v, viewProblem(cause)) {
		log.FromContext(ctx).Info("A View has no entries until it can be captured", "cause", cause.Error())
		if _, err := r.show(ctx, v, v1alpha1.Capture{}, cause); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{RequeueAfter: by}, nil
}

// publish writes the status that a new capture gave.
func (r viewCapturer) publish(ctx context.Context, v *v1alpha1.View, status v1alpha1.ViewStatus) error {
	// The fingerprint goes first, so that no backup has a Once View that is Ready and lacks it.
	if v.Spec.Mode == v1alpha1.ViewOnce && status.Basis != nil && !view.WasRestored(v) {
		if err := r.fingerprint(ctx, v, status.Capture); apierrors.IsConflict(err) {
			return err
		} else if err != nil {
			log.FromContext(ctx).Error(err, "Could not annotate a Once View, which a backup without status needs")
		}
	}
	err := r.writeStatus(ctx, v, status)
	if err == nil || apierrors.IsConflict(err) {
		return err
	}
	// The write may have been stored all the same, and a View that cannot be written must not be tried at once.
	r.tracker.pause(v, r.Clock.Now().Add(viewRetry))
	r.tracker.suspect(client.ObjectKeyFromObject(v))
	_, errReport := r.show(ctx, v, v1alpha1.Capture{}, fmt.Errorf("the entries could not be stored: %w", err))
	return errors.Join(err, errReport)
}
