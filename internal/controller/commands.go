package controller

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/commands"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=memoryapplies;transcriptappends,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=mnemo.dev,resources=memoryapplies/status;transcriptappends/status,verbs=patch

// pendingFor indexes unfinished commands by the name of their target.
const pendingFor = "pendingFor"

// commandKind is shared by the reconcilers of one kind of command.
type commandKind struct {
	deps
	target v1alpha1.EntityKind
	// object and list are empty values of the kind, to make copies of.
	object command
	list   client.ObjectList
}

func setupCommands(mgr ctrl.Manager, d deps, object command, list client.ObjectList) error {
	k := commandKind{deps: d, object: object, list: list}
	k.target, _ = object.Target()
	toTarget := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, c client.Object) (requests []ctrl.Request) {
		for _, target := range pendingTarget(c) {
			key := client.ObjectKey{Namespace: c.GetNamespace(), Name: target}
			requests = append(requests, ctrl.Request{NamespacedName: key})
		}
		return requests
	})
	expires := predicate.NewPredicateFuncs(func(object client.Object) bool {
		_, known := commands.Expiry(object.(command))
		return known
	})
	named := func(job string, p pool) wakeable {
		return d.newController(mgr, strings.ToLower(string(k.target))+"-command-"+job, p)
	}
	head := storage.NewHead(k.target)
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(context.Background(), object, pendingFor, pendingTarget),
		named("sender", pool{workers: 8}).For(head).Watches(object, toTarget).Complete(commandSender{k}),
		named("expiry", pool{workers: 4}).For(object).WithEventFilter(expires).Complete(commandExpiry{k}),
	)
}

// pendingTarget returns the name of a command's target, or nothing if the command is no longer pending.
func pendingTarget(object client.Object) []string {
	if c := object.(command); commands.IsPending(c) {
		_, target := c.Target()
		return []string{target}
	}
	return nil
}

func (k commandKind) empty() command { return k.object.DeepCopyObject().(command) }

// pending lists a target's unfinished commands in the order of their creation.
// They are the informer's own: without their text, perhaps stale, and not to be changed.
func (k commandKind) pending(ctx context.Context, target client.ObjectKey) (queue []command, err error) {
	list := k.list.DeepCopyObject().(client.ObjectList)
	namespace, forTarget := client.InNamespace(target.Namespace), client.MatchingFields{pendingFor: target.Name}
	if err := k.client.List(ctx, list, namespace, forTarget, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		queue = append(queue, item.(command))
		return nil
	})
	slices.SortFunc(queue, commands.Compare)
	return queue, err
}

// commandExpiry deletes finished commands whose TTL has passed.
type commandExpiry struct{ commandKind }

func (e commandExpiry) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	c := e.empty()
	if err := e.client.Get(ctx, request.NamespacedName, c); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	at, known := commands.Expiry(c)
	if left := at.Sub(e.Clock.Now()); !known || left > 0 {
		return ctrl.Result{RequeueAfter: max(left, 0)}, nil
	}
	log.FromContext(ctx).V(1).Info("Deleting a finished command whose TTL has passed")
	// The UID spares a new command of the same name.
	err := e.client.Delete(ctx, c, client.Preconditions{UID: new(c.GetUID())})
	if apierrors.IsConflict(err) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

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
