package controller

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/commands"
)

// advance gives a pending command the status that next makes for it, and stores whether it is a copy.
//
// The order of the writes matters. A status hides the signs of a copy, so a copy is marked first.
// A command's place in the queue is its first resourceVersion, so the status notes that before the label is added.
func (k commandKind) advance(
	ctx context.Context, c v1alpha1.Command, next func(v1alpha1.Command) v1alpha1.CommandStatus,
) (v1alpha1.Command, error) {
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
func (k commandKind) markCopy(ctx context.Context, c v1alpha1.Command) (v1alpha1.Command, error) {
	if c.GetAdmission().Copy || !commands.IsCopy(c) {
		return c, nil
	}
	log.FromContext(ctx).Info("Found a copy of a command that admission never saw; it will not run", "command", c.GetName())
	marked := c.DeepCopyObject().(v1alpha1.Command)
	marked.GetAdmission().Copy = true
	return marked, k.client.Patch(ctx, marked, unlessChanged(c))
}

// labelOriginal makes every later copy of a command recognisable.
func (k commandKind) labelOriginal(ctx context.Context, c v1alpha1.Command) (v1alpha1.Command, error) {
	uid := commands.OriginalUID(c)
	if c.GetLabels()[commands.LabelOriginal] == uid {
		return c, nil
	}
	labelled := c.DeepCopyObject().(v1alpha1.Command)
	labelled.SetLabels(labels.Merge(c.GetLabels(), labels.Set{commands.LabelOriginal: uid}))
	err := k.client.Patch(ctx, labelled, unlessChanged(c))
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		// A role or a policy that forbids the label must not stop the target's queue for good.
		log.FromContext(ctx).Error(err, "Could not label a command as an original", "command", c.GetName())
		return c, nil
	}
	return labelled, err
}

// unlessChanged patches the difference from c, and fails if the command has changed since c was read.
func unlessChanged(c v1alpha1.Command) client.Patch {
	return client.MergeFromWithOptions(c, client.MergeFromWithOptimisticLock{})
}
