package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/commands"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

const (
	// commandsInHand bounds the commands of one target whose text is in memory.
	commandsInHand = 32
	// resendPeriod is how often commands are sent again to a target that is held up and shows no change.
	resendPeriod = 2 * time.Second
)

// courier takes a target's pending commands to it, in order.
//
// A command is bound to the target's id, then sent, then given its outcome. After a crash it is
// sent again, and its receipt makes that a replay. None is sent before the earlier ones have their outcome stored.
type courier struct{ commandKind }

func (c courier) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	queue, err := c.pending(ctx, request.NamespacedName)
	if len(queue) == 0 {
		return ctrl.Result{}, err
	}
	// Not from the informer, which could still show a deleted namesake.
	head, err := c.Store.Head(ctx, storage.Ref{Kind: c.target, Namespace: request.Namespace, Name: request.Name})
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if cause, absent := errors.AsType[*refusal.Error](commands.CheckTarget(c.target, request.Name, head)); absent {
		return ctrl.Result{}, c.hold(ctx, queue, cause)
	}
	for len(queue) > 0 && err == nil {
		taken := min(len(queue), commandsInHand)
		var inHand []v1alpha1.Command
		if inHand, err = c.take(ctx, head, queue[:taken]); err == nil {
			inHand, err = c.deliver(ctx, head, inHand)
		}
		if queue = queue[taken:]; err != nil {
			queue = append(inHand, queue...)
		}
	}
	if cause, refused := errors.AsType[*refusal.Error](err); refused {
		if cause.Reason != v1alpha1.ReasonBusy {
			log.FromContext(ctx).Info("The target refuses commands; they will be sent again", "reason", cause.Reason)
		}
		return ctrl.Result{RequeueAfter: resendPeriod}, c.hold(ctx, queue, cause)
	}
	if apierrors.IsConflict(err) || isOutdated(err) {
		return ctrl.Result{RequeueAfter: resendPeriod}, nil
	}
	return ctrl.Result{}, err
}

// hold says on each command why it waits.
func (c courier) hold(ctx context.Context, queue []v1alpha1.Command, cause *refusal.Error) error {
	log.FromContext(ctx).V(1).Info("Commands wait for their target", "commands", len(queue), "reason", cause.Reason)
	wait := func(command v1alpha1.Command) v1alpha1.CommandStatus {
		return commands.Wait(command, cause, c.clock.Now())
	}
	return inParallel(len(queue), func(i int) error {
		_, err := c.advance(ctx, queue[i], wait)
		if apierrors.IsConflict(err) {
			return nil // the informer is about to show the change
		}
		return client.IgnoreNotFound(err)
	})
}

// take returns those of the commands that are really still to be sent to head: whole, current and bound to it.
func (c courier) take(ctx context.Context, head v1alpha1.Head, queue []v1alpha1.Command) ([]v1alpha1.Command, error) {
	id, taken := head.GetState().ID, make([]v1alpha1.Command, len(queue))
	err := inParallel(len(queue), func(i int) error {
		command, err := c.bind(ctx, queue[i], id)
		switch {
		case err != nil || command == nil:
		case command.GetStatus().TargetID != id:
			_, err = c.setStatus(ctx, command, commands.Orphan(command, c.clock.Now()))
		default:
			taken[i] = command
		}
		return client.IgnoreNotFound(err)
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(taken, func(command v1alpha1.Command) bool { return command == nil }), nil
}

// bind returns the command from the API server, bound to some entity, or nil if it is finished, cancelled or replaced.
func (c courier) bind(ctx context.Context, cached v1alpha1.Command, id string) (v1alpha1.Command, error) {
	bind := func(command v1alpha1.Command) v1alpha1.CommandStatus {
		if status := command.GetStatus(); status.TargetID != "" {
			return *status
		}
		return commands.Bind(command, id, c.clock.Now())
	}
	if cached.GetStatus().TargetID == "" {
		if bound, err := c.advance(ctx, cached, bind); !apierrors.IsConflict(err) {
			return bound, err
		}
	}
	current := c.empty()
	if err := c.live.Get(ctx, client.ObjectKeyFromObject(cached), current); err != nil || current.GetUID() != cached.GetUID() || !commands.IsPending(current) {
		return nil, err
	}
	return c.advance(ctx, current, bind)
}

// deliver finishes commands from the front, and returns those that are left after an error.
func (c courier) deliver(ctx context.Context, head v1alpha1.Head, queue []v1alpha1.Command) ([]v1alpha1.Command, error) {
	for len(queue) > 0 {
		var err error
		done := 1
		if queue[0].GetAdmission().Copy {
			err = c.settle(ctx, head, queue[:1])
		} else {
			done, err = c.send(ctx, head, queue[:commands.Batch(queue)])
		}
		if err != nil {
			return queue, err
		}
		queue = queue[done:]
	}
	return nil, nil
}

// send finishes at least the first command of a batch, and returns how many.
func (c courier) send(ctx context.Context, head v1alpha1.Head, batch []v1alpha1.Command) (int, error) {
	after, err := c.Store.Patch(ctx, storage.RefOf(head), "", commands.Requests(head.GetState().ID, batch))
	if err == nil {
		return len(batch), c.settle(ctx, after, batch)
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		switch verdict := commands.Judge(refused, len(batch)); {
		case verdict.Prefix > 0:
			return c.send(ctx, head, batch[:verdict.Prefix])
		case verdict.Final != nil:
			_, err = c.setStatus(ctx, batch[0], commands.Stall(batch[0], verdict.Final, c.clock.Now()))
			return 1, client.IgnoreNotFound(err)
		}
	}
	return 0, err
}

// settle gives each command the outcome that head's receipts show.
func (c courier) settle(ctx context.Context, head v1alpha1.Head, batch []v1alpha1.Command) error {
	snapshot := c.Store.Snapshot(head)
	return inParallel(len(batch), func(i int) error {
		stored, _, err := snapshot.Receipt(ctx, batch[i].GetAdmission().Operation)
		if err != nil {
			return err
		}
		_, err = c.setStatus(ctx, batch[i], commands.Settle(batch[i], stored, c.clock.Now()))
		return client.IgnoreNotFound(err)
	})
}

// inParallel calls do for each index below n, and returns the first error.
func inParallel(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(storage.Parallelism)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
