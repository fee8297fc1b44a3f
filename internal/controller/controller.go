// Package controller holds Mnemo's reconcilers. Each gathers its facts, calls the core, and acts.
//
// None of them commits content: that happens in admission. They record, fold, erase and report.
package controller

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/contractcache"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Options is what the controllers depend on.
type Options struct {
	Store     *storage.Store
	Contracts *contractcache.Cache
	Capturer  *query.Capturer
	// Namespaces confines the controllers. Empty means every namespace.
	Namespaces []string
	// PageGrace is how long a Page stays readable after it has fallen out of use.
	PageGrace time.Duration
	// BookView books a write of a View of this size against the namespace's share of etcd.
	// If the View has to wait it books nothing, and returns a Busy or TooLarge refusal with the cause.
	BookView func(namespace, name string, bytes int) error
	// Recorded is told of each commit that has just got its Record.
	Recorded func(v1alpha1.Commit)
	// Clock drives every timer of the controllers.
	Clock clock.WithTickerAndDelayedExecution
}

// base is what every reconciler has.
type base struct {
	Options
	// client reads from informers. Pages and Records have none, and must be read through live.
	client client.Client
	live   client.Reader
	events events.EventRecorder
	clock  clock.PassiveClock
}

// Setup adds every controller to the manager.
func Setup(mgr ctrl.Manager, o Options) error {
	b := base{Options: o, client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("mnemo"), clock: o.Clock}
	return errors.Join(
		setupHeads(mgr, b),
		setupContracts(mgr, b),
		setupCommands(mgr, b, &v1alpha1.MemoryApply{}, &v1alpha1.MemoryApplyList{}),
		setupCommands(mgr, b, &v1alpha1.TranscriptAppend{}, &v1alpha1.TranscriptAppendList{}),
		setupViews(mgr, b),
	)
}

// bell is an event source by which one reconciler wakes another.
type bell struct {
	queue queue
	// started is closed once there is a queue.
	started chan struct{}
}

func newBell() *bell { return &bell{started: make(chan struct{})} }

// Start implements source.Source.
func (b *bell) Start(_ context.Context, q queue) error {
	b.queue = q
	close(b.started)
	return nil
}

// ring queues the object after a delay. Rings before then make no further reconcile.
func (b *bell) ring(ctx context.Context, object client.Object, delay time.Duration) {
	select {
	case <-b.started:
		b.queue.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)}, delay)
	case <-ctx.Done():
	}
}
