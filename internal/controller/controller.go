// Package controller holds Mnemo's reconcilers. Each gathers its facts, calls the core, and acts.
// None of them commits content: that happens in admission.
//
// For each kind of head, under names such as "memories-journal" and "transcript-command-sender":
//
//	journal         journal.go        writes Records, folds the journal and reports the status
//	cleanup         cleanup.go        sweeps unused Pages, erases deleted text from Records and prunes them
//	verifier        verify.go         opens a restored head once all of it has arrived
//	mover           move.go           takes Pages from the cluster to the bucket, or back
//	embedding       embed.go          gives texts their vectors, if the entity asks for search by meaning
//	finalizer       finalize.go       deletes the Pages and Records of a deleted head
//	readmission     readmit.go        has the webhook look at a head that it never saw
//	upgrade         upgrade.go        for Memories only, checks every item against a new contract
//	item-expiry     expiry.go         for Memories only, deletes the items whose time is up
//	expiry          expiry.go         deletes a head that has had no write for its TTL
//	command-sender  command_send.go   sends a head's pending commands to it, in order
//	command-expiry  commands.go       deletes finished commands after their TTL
//
// Once for all kinds, the last two as background tasks with no queue:
//
//	view-capture    view_capture.go   writes each View's entries to its status
//	view-erasure    view_erase.go     takes deleted text out of Views
//	contentcontract contract.go       reports whether a contract compiles, and keeps one that is in use
//	census          census.go         twice a day, finds Pages and Records that no head accounts for
//	termination     terminating.go    tells protected heads that their namespace is being deleted
//
// # Where a delete is erased
//
// A delete commits like any write, and leaves the item's text in four places. An expiry is a delete, and a redaction
// or a retraction goes the same way, except that no Record has a message's text.
//
//  1. The journal and the Pages in use. journal_fold.go folds at once: folding.apply (../storage/archive/write.go)
//     writes new Pages without the item, and ApplyFold (../memorycore/journal/fold.go) drops the folded commits.
//     The item's vector goes in the same fold: Snapshot.recent (../storage/snapshot.go) adds its removal.
//  2. The Pages that are unused from then on. pageSweeper.sweep (cleanup_sweep_pages.go) deletes them, with no grace.
//  3. The Records of the item's commits. recordEraser.erase (cleanup_erase_records.go) rewrites them without the text.
//  4. Stored Views. Their next capture drops it. Without one in 5 seconds, viewEraser.check (view_erase.go) steps in.
package controller

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
	fair "github.com/mnemo-operator/mnemo/internal/query/queue"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/bucket"
	"github.com/mnemo-operator/mnemo/internal/storage/contractcache"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const largePatience = 30 * time.Second

// Options is what the controllers depend on.
type Options struct {
	Store     *storage.Store
	Writes    *writes.Queue
	Contracts *contractcache.Cache
	Capturer  *query.Capturer
	Places    journal.Places
	// Bucket is nil if the manager has none.
	Bucket *bucket.Bucket
	// Embedder is nil if the manager has none.
	Embedder *embedder.Embedder
	// CheckVectors refuses to store vectors of some cost if the namespace's share of etcd has no room for them.
	CheckVectors func(namespace string, cost budget.Usage) error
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

// deps is what every reconciler depends on.
type deps struct {
	Options
	// client reads from informers. Pages and Records have none, and must be read through live.
	client client.Client
	live   client.Reader
	events events.EventRecorder
	// These share out the work on large values. Folds have a queue of their own, since writers wait for them.
	largeFolds, largeReads *fair.Queue
}

// gated has a reconcile wait in a queue before it reads its first large value.
func gated(large *fair.Queue, r reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		gate := large.Gate(request.Namespace)
		defer gate.Leave()
		return r.Reconcile(storage.WithGate(ctx, gate.Pass), request)
	}
}

// Setup adds every controller to the manager.
func Setup(mgr ctrl.Manager, o Options) error {
	d := deps{Options: o, client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("mnemo")}
	d.largeFolds, d.largeReads = fair.NewForLarge(largePatience), fair.NewForLarge(largePatience)
	return errors.Join(
		setupHeads(mgr, d),
		setupContracts(mgr, d),
		setupCommands(mgr, d, &v1alpha1.MemoryApply{}, &v1alpha1.MemoryApplyList{}),
		setupCommands(mgr, d, &v1alpha1.TranscriptAppend{}, &v1alpha1.TranscriptAppendList{}),
		setupViews(mgr, d),
	)
}

// InformerTransforms says how the informers hold commands and their targets.
func InformerTransforms() map[client.Object]cache.ByObject {
	slimmed := cache.ByObject{Transform: slim}
	return map[client.Object]cache.ByObject{
		&v1alpha1.MemoryApply{}: slimmed, &v1alpha1.TranscriptAppend{}: slimmed,
		&v1alpha1.Memories{}: slimmed, &v1alpha1.Transcript{}: slimmed,
	}
}

// slim keeps managedFields out of the informers, and the text of commands, since finished ones may lie there for ever.
func slim(object any) (any, error) {
	switch o := object.(type) {
	case v1alpha1.Head:
		// The signs of a restore are read first, so every reconciler sees such a head as restoring from the start.
		journal.MarkUnadmitted(o)
		o.SetManagedFields(nil)
	case *v1alpha1.MemoryApply:
		o.Spec.Changes, o.Status.Receipt, o.Annotations = nil, nil, nil
	case *v1alpha1.TranscriptAppend:
		o.Spec.Messages, o.Spec.Redact, o.Status.Receipt, o.Annotations = nil, nil, nil, nil
	}
	// Until a command has a status, its managedFields may be all that shows it to be a copy.
	if c, ok := object.(command); ok && c.GetStatus().Order != "" {
		c.SetManagedFields(nil)
	}
	return object, nil
}
