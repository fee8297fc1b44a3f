package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/commands"
)

type (
	command    = v1alpha1.Command
	statusFunc func(command) v1alpha1.CommandStatus
)

// advance gives a pending command the status that next makes for it, and stores whether it is a copy.
//
// The order of the writes matters. A status hides the signs of a copy, so a copy is marked first.
// A command's place in the queue is its first resourceVersion, so the status notes that before the label is added.
func (k commandKind) advance(ctx context.Context, c command, next statusFunc) (command, error) {
	c, err := k.markCopy(ctx, c)
	if err != nil {
		return nil, err
	}
	if c, err = k.setStatus(ctx, c, next(c)); err != nil {
		return nil, err
	}
	return k.labelOriginal(ctx, c)
}

// markCopy does for a copy what the webhook would have done at its creation.
func (k commandKind) markCopy(ctx context.Context, c command) (command, error) {
	if c.GetAdmission().Copy || !commands.IsCopy(c) {
		return c, nil
	}
	log.FromContext(ctx).Info("Found a copy of a command that admission never saw; it will not run",
		"command", c.GetName())
	marked := c.DeepCopyObject().(command)
	marked.GetAdmission().Copy = true
	return marked, k.client.Patch(ctx, marked, unlessChanged(c))
}

// labelOriginal makes every later copy of a command recognisable.
func (k commandKind) labelOriginal(ctx context.Context, c command) (command, error) {
	uid := commands.OriginalUID(c)
	if c.GetLabels()[commands.LabelOriginal] == uid {
		return c, nil
	}
	labelled := c.DeepCopyObject().(command)
	labelled.SetLabels(labels.Merge(c.GetLabels(), labels.Set{commands.LabelOriginal: uid}))
	err := k.client.Patch(ctx, labelled, unlessChanged(c))
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		// A role or a policy that forbids the label must not stop the target's queue for good.
		log.FromContext(ctx).Error(err, "Could not label a command as an original", "command", c.GetName())
		return c, nil
	}
	return labelled, err
}

// setStatus writes a status unless the command has changed since it was read, and returns the whole command.
func (k commandKind) setStatus(ctx context.Context, c command, status v1alpha1.CommandStatus) (command, error) {
	if equality.Semantic.DeepEqual(*c.GetStatus(), status) {
		return c, nil
	}
	next := c.DeepCopyObject().(command)
	*next.GetStatus() = status
	if err := k.client.Status().Patch(ctx, next, unlessChanged(c)); err != nil {
		return nil, err
	}
	logStatus(ctx, next)
	return next, nil
}

// logStatus leaves out the condition's message, which may quote the command.
func logStatus(ctx context.Context, c command) {
	conditions := c.GetStatus().Conditions
	logger := log.FromContext(ctx).WithValues("command", c.GetName())
	if stalled := meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled); stalled != nil {
		logger.Info("A command will never run", "reason", stalled.Reason)
	} else if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready != nil {
		logger.V(1).Info("A command has a new status", "reason", ready.Reason)
	}
}
