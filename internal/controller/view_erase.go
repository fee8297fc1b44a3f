package controller

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

const (
	// lookupTimeout bounds the check of a View that can be captured again. After that its entries are withdrawn.
	lookupTimeout = 2 * time.Second
	// awaitedPoll is how often a restored View that waits for a source is checked, to see whether its time is up.
	awaitedPoll = time.Minute
)

var errWithdrawn = refusal.New(v1alpha1.ReasonBusy, "",
	"The entries were withdrawn until the next capture, since they may hold text that has been deleted")

// viewEraser takes deleted text out of Views. It never captures, and never asks the etcd budget,
// so it keeps up when captures do not. viewTracker says when it looks at a View.
type viewEraser struct{ viewWriter }

func (r viewEraser) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	key, cached := request.NamespacedName, metadataOf(viewKind)
	if err := r.client.Get(ctx, key, cached); err != nil {
		if apierrors.IsNotFound(err) {
			r.tracker.forget(key)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	due := r.tracker.takeCheck(key)
	if _, followed := r.tracker.lookUp(cached); followed && !due {
		return ctrl.Result{}, nil
	}
	v := &v1alpha1.View{}
	err := r.live.Get(ctx, key, v)
	if err == nil {
		// After a restart the View may be far back in the capturer's queue, so the eraser starts to follow it itself.
		r.tracker.follow(v)
		if due {
			err = r.check(ctx, v)
		}
	}
	switch {
	case apierrors.IsConflict(err):
		r.tracker.checkAgain(key, 0)
	case client.IgnoreNotFound(err) != nil && ctx.Err() == nil:
		log.FromContext(ctx).Error(err, "Could not check a View for deleted text")
		r.tracker.checkAgain(key, viewRetry)
		return ctrl.Result{RequeueAfter: viewRetry}, nil
	}
	return ctrl.Result{}, nil
}

// check erases single entries of a capture that cannot be made again. Any other View loses all its entries,
// unless they are known to be clean.
func (r viewEraser) check(ctx context.Context, v *v1alpha1.View) error {
	switch {
	case v.Restored != nil && v.DeletionTimestamp == nil && view.CheckRestored(v, *v.Restored) == nil:
		return r.eraseRestored(ctx, v)
	case view.IsKept(v):
		return r.eraseKept(ctx, v)
	case v.Restored == nil && (len(v.Status.Entries) == 0 || r.isClean(ctx, v)):
		return nil
	}
	if err := r.withdraw(ctx, v, errWithdrawn); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Withdrew the entries of a View until its next capture")
	r.tracker.wakeCapturer(client.ObjectKeyFromObject(v), 0)
	return nil
}

// isClean reports whether a View that will be captured again is known to hold no deleted text.
// That cannot be known for the entries of an earlier spec, whose sources may have been others.
func (r viewEraser) isClean(ctx context.Context, v *v1alpha1.View) bool {
	if !view.IsCurrent(v) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	left, err := r.Capturer.Erase(ctx, v)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not look up the entries of a View")
	}
	return err == nil && view.DescribeErased(left) == ""
}

// eraseKept erases the deleted entries of a Once View, which has no other copy of the rest.
func (r viewEraser) eraseKept(ctx context.Context, v *v1alpha1.View) error {
	held, failure := r.dropDeleted(ctx, v, v.Status.Capture)
	written, err := r.show(ctx, v, held, nil)
	if written > 0 && err == nil {
		log.FromContext(ctx).Info("Brought a Once View up to date with its sources' deletes", "awaited", held.Awaited)
		// Deletes that follow within the pause share one write.
		r.tracker.pause(v, r.Clock.Now().Add(view.Pause(written, 0)))
	}
	r.keepAwaiting(v, held)
	return errors.Join(err, failure)
}

// eraseRestored is eraseKept for a capture that has not been moved to the status yet.
func (r viewEraser) eraseRestored(ctx context.Context, v *v1alpha1.View) error {
	held, failure := r.dropDeleted(ctx, v, *v.Restored)
	r.keepAwaiting(v, held)
	if view.DescribeErased(held) == view.DescribeErased(*v.Restored) && len(held.Awaited) == len(v.Restored.Awaited) {
		return failure
	}
	return errors.Join(r.patch(ctx, v, "replace", "/restored", held), failure)
}

func (r viewEraser) keepAwaiting(v *v1alpha1.View, held v1alpha1.Capture) {
	if len(held.Awaited) > 0 {
		r.tracker.checkAgain(client.ObjectKeyFromObject(v), awaitedPoll)
	}
}

// dropDeleted returns a capture of a View, less what has been deleted or has been awaited for too long.
// The result is usable even with an error, which says what could not be checked.
func (w viewWriter) dropDeleted(ctx context.Context, v *v1alpha1.View, c v1alpha1.Capture) (v1alpha1.Capture, error) {
	ctx, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	holder := *v
	holder.Status.Capture = c
	left, err := w.Capturer.Erase(ctx, &holder)
	if w.Clock.Since(v.CreationTimestamp.Time) > view.AwaitSourcesFor {
		view.StopAwaiting(&left)
	}
	return left, err
}
