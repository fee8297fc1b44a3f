package controller

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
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
	base
	target v1alpha1.EntityKind
	// object and list are empty, and only copied.
	object v1alpha1.Command
	list   client.ObjectList
}

// InformerTransforms says how the informers hold commands and their targets.
func InformerTransforms() map[client.Object]cache.ByObject {
	command, head := cache.ByObject{Transform: slimCommand}, cache.ByObject{Transform: slimHead}
	return map[client.Object]cache.ByObject{
		&v1alpha1.MemoryApply{}: command, &v1alpha1.TranscriptAppend{}: command,
		&v1alpha1.Memories{}: head, &v1alpha1.Transcript{}: head,
	}
}

// slimCommand keeps the text of commands out of the informers, where finished ones may lie for ever.
// Until a command has a status, its managedFields may be all that shows it to be a copy.
func slimCommand(object any) (any, error) {
	switch c := object.(type) {
	case *v1alpha1.MemoryApply:
		c.Spec.Changes, c.Status.Receipt, c.Annotations = nil, nil, nil
	case *v1alpha1.TranscriptAppend:
		c.Spec.Messages, c.Status.Receipt, c.Annotations = nil, nil, nil
	}
	if c, ok := object.(v1alpha1.Command); ok && c.GetStatus().Order != "" {
		c.SetManagedFields(nil)
	}
	return object, nil
}

func setupCommands(mgr ctrl.Manager, b base, object v1alpha1.Command, list client.ObjectList) error {
	k := commandKind{base: b, object: object, list: list}
	k.target, _ = object.Target()
	waitsOn := func(object client.Object) []string {
		if c := object.(v1alpha1.Command); commands.IsPending(c) {
			_, target := c.Target()
			return []string{target}
		}
		return nil
	}
	toTarget := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) (requests []ctrl.Request) {
		for _, target := range waitsOn(object) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: target}})
		}
		return requests
	})
	expires := predicate.NewPredicateFuncs(func(object client.Object) bool {
		_, settled := commands.Expiry(object.(v1alpha1.Command))
		return settled
	})
	named := func(job string, count int) *ctrl.Builder {
		return ctrl.NewControllerManagedBy(mgr).Named(strings.ToLower(string(k.target)) + "-command-" + job).
			WithOptions(b.sharedWorkers(count, shortBackoff, nil))
	}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(context.Background(), object, pendingFor, waitsOn),
		named("courier", 8).For(storage.NewHead(k.target)).Watches(object, toTarget).Complete(courier{k}),
		named("expiry", 4).For(object, builder.WithPredicates(expires)).Complete(expiry{k}),
		setupReadmission(mgr, b, k.target),
	)
}

func (k commandKind) empty() v1alpha1.Command { return k.object.DeepCopyObject().(v1alpha1.Command) }

// pending lists a target's unfinished commands in the order of their creation.
// They are the informer's own: without their text, perhaps stale, and not to be changed.
func (k commandKind) pending(ctx context.Context, target client.ObjectKey) (queue []v1alpha1.Command, err error) {
	list := k.list.DeepCopyObject().(client.ObjectList)
	if err := k.client.List(ctx, list, client.InNamespace(target.Namespace), client.MatchingFields{pendingFor: target.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		queue = append(queue, item.(v1alpha1.Command))
		return nil
	})
	slices.SortFunc(queue, commands.Compare)
	return queue, err
}

// setStatus writes a status unless the command has changed since it was read, and returns the whole command.
func (k commandKind) setStatus(ctx context.Context, c v1alpha1.Command, status v1alpha1.CommandStatus) (v1alpha1.Command, error) {
	if equality.Semantic.DeepEqual(*c.GetStatus(), status) {
		return c, nil
	}
	next := c.DeepCopyObject().(v1alpha1.Command)
	*next.GetStatus() = status
	if err := k.client.Status().Patch(ctx, next, unlessChanged(c)); err != nil {
		return nil, err
	}
	logStatus(ctx, next)
	return next, nil
}

// logStatus leaves out the condition's message, which may quote the command.
func logStatus(ctx context.Context, c v1alpha1.Command) {
	conditions := c.GetStatus().Conditions
	logger := log.FromContext(ctx).WithValues("command", c.GetName())
	if stalled := meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled); stalled != nil {
		logger.Info("A command will never run", "reason", stalled.Reason)
	} else if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready != nil {
		logger.V(1).Info("A command has a new status", "reason", ready.Reason)
	}
}

// expiry deletes finished commands whose TTL has passed.
type expiry struct{ commandKind }

func (e expiry) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	c := e.empty()
	if err := e.client.Get(ctx, request.NamespacedName, c); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	at, settled := commands.Expiry(c)
	if left := at.Sub(e.clock.Now()); !settled || left > 0 {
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
