package controller

import (
	"context"
	"errors"
	"slices"
	"time"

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
	// commandsInMemory bounds the commands of one target whose text is in memory.
	commandsInMemory = 32
	// resendPeriod is how often commands are sent again to a target that is held up and shows no change.
	resendPeriod = 2 * time.Second
)

// commandSender sends a target's pending commands to it, in order.
//
// A command is bound to the target's id, then sent, then given its outcome. After a crash it is
// sent again, and its receipt makes that a replay. None is sent before the earlier ones have their outcome stored.
// Statuses are written in parallel under the reconcile's own context, so that one failure cancels no other write.
type commandSender struct{ commandKind }

func (s commandSender) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	queue, err := s.pending(ctx, request.NamespacedName)
	if len(queue) == 0 {
		return ctrl.Result{}, err
	}
	// The head is read from the API server, since the informer could still show a deleted namesake.
	head, err := s.Store.Head(ctx, storage.Ref{Kind: s.target, Namespace: request.Namespace, Name: request.Name})
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if cause, unfit := errors.AsType[*refusal.Error](commands.CheckTarget(s.target, request.Name, head)); unfit {
		return ctrl.Result{}, s.hold(ctx, queue, cause)
	}
	queue, err = s.deliver(ctx, head, queue)
	if cause, refused := errors.AsType[*refusal.Error](err); refused {
		if cause.Reason != v1alpha1.ReasonBusy {
			log.FromContext(ctx).Info("The target refuses commands; they will be sent again", "reason", cause.Reason)
		}
		return ctrl.Result{RequeueAfter: resendPeriod}, s.hold(ctx, queue, cause)
	}
	if apierrors.IsConflict(err) || isOutdated(err) {
		return ctrl.Result{RequeueAfter: resendPeriod}, nil
	}
	return ctrl.Result{}, err
}

// hold says on each command why it waits.
func (s commandSender) hold(ctx context.Context, queue []command, cause *refusal.Error) error {
	log.FromContext(ctx).V(1).Info("Commands wait for their target", "commands", len(queue), "reason", cause.Reason)
	wait := func(c command) v1alpha1.CommandStatus { return commands.Wait(c, cause, s.Clock.Now()) }
	return storage.InParallel(ctx, queue, func(_ context.Context, c command) error {
		_, err := s.advance(ctx, c, wait)
		if apierrors.IsConflict(err) {
			return nil // the informer is about to show the change
		}
		return client.IgnoreNotFound(err)
	})
}

// prepare returns the commands that are really still to be sent to head. Each has its text, and is bound to head.
func (s commandSender) prepare(ctx context.Context, head v1alpha1.Head, queue []command) ([]command, error) {
	id, taken := head.GetState().ID, make([]command, len(queue))
	err := storage.InParallel(ctx, queue, func(_ context.Context, cached command) error {
		c, err := s.bind(ctx, cached, id)
		switch {
		case err != nil || c == nil:
		case c.GetStatus().TargetID != id:
			_, err = s.setStatus(ctx, c, commands.Orphan(c, s.Clock.Now()))
		default:
			taken[slices.Index(queue, cached)] = c
		}
		return client.IgnoreNotFound(err)
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(taken, func(c command) bool { return c == nil }), nil
}

// bind returns the command from the API server, bound to some entity, or nil if it is finished, cancelled or replaced.
func (s commandSender) bind(ctx context.Context, cached command, id string) (command, error) {
	bind := func(c command) v1alpha1.CommandStatus {
		if status := c.GetStatus(); status.TargetID != "" {
			return *status
		}
		return commands.Bind(c, id, s.Clock.Now())
	}
	if cached.GetStatus().TargetID == "" {
		if bound, err := s.advance(ctx, cached, bind); !apierrors.IsConflict(err) {
			return bound, err
		}
	}
	current := s.empty()
	if err := s.live.Get(ctx, client.ObjectKeyFromObject(cached), current); err != nil {
		return nil, err
	}
	if current.GetUID() != cached.GetUID() || !commands.IsPending(current) {
		return nil, nil
	}
	return s.advance(ctx, current, bind)
}

// deliver finishes commands from the front, and returns those that are left after an error.
func (s commandSender) deliver(ctx context.Context, head v1alpha1.Head, queue []command) ([]command, error) {
	for part := range slices.Chunk(queue, commandsInMemory) {
		queue = queue[len(part):]
		loaded, err := s.prepare(ctx, head, part)
		for err == nil && len(loaded) > 0 {
			var done int
			if done, err = s.send(ctx, head, loaded[:commands.Batch(loaded)]); err == nil {
				loaded = loaded[done:]
			}
		}
		if err != nil {
			return append(loaded, queue...), err
		}
	}
	return nil, nil
}

// send finishes at least the first command of a batch, and returns how many.
func (s commandSender) send(ctx context.Context, head v1alpha1.Head, batch []command) (int, error) {
	if batch[0].GetAdmission().Copy {
		// A copy is never sent. It takes the outcome of its original from the receipts.
		return 1, s.settle(ctx, head, batch[:1])
	}
	after, err := s.Writes.Patch(ctx, storage.RefOf(head), commands.Requests(head.GetState().ID, batch))
	if err == nil {
		return len(batch), s.settle(ctx, after, batch)
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		switch verdict := commands.Judge(refused, len(batch)); {
		case verdict.Prefix > 0:
			return s.send(ctx, head, batch[:verdict.Prefix])
		case verdict.Final != nil:
			_, err = s.setStatus(ctx, batch[0], commands.Stall(batch[0], verdict.Final, s.Clock.Now()))
			return 1, client.IgnoreNotFound(err)
		}
	}
	return 0, err
}

// settle gives each command the outcome that head's receipts show.
func (s commandSender) settle(ctx context.Context, head v1alpha1.Head, batch []command) error {
	snapshot := s.Store.Snapshot(head)
	return storage.InParallel(ctx, batch, func(_ context.Context, c command) error {
		stored, _, err := snapshot.Receipt(ctx, c.GetAdmission().Operation)
		if err != nil {
			return err
		}
		_, err = s.setStatus(ctx, c, commands.Settle(c, head.GetState(), stored, s.Clock.Now()))
		return client.IgnoreNotFound(err)
	})
}
