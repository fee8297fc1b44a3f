package client

import (
	"context"
	"errors"
	"iter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

var (
	errStopped = errors.New("the consumer has left its loop")
	errRelist  = errors.New("the watch cannot go on from where it is")
)

// A follower turns the versions of a head into events. A Kubernetes watch shows every version,
// and each commit is in the journal of the version that it made, so no Page is read but for a baseline.
type follower[E any] struct {
	entity   *entity
	baseline func(context.Context, *storage.Snapshot, Event) (E, error)
	commit   func(v1alpha1.Head, v1alpha1.Commit, Event) (E, error)

	yield func(E, error) bool
	// uid and sequence say how far the consumer has come. Before the first baseline, uid is empty.
	uid      types.UID
	sequence int64
}

// events gives each loop over it a Kubernetes watch of its own, so that a consumer can hold up only itself.
func (f follower[E]) events(ctx context.Context) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) {
		f := f
		f.yield = yield
		if err := f.run(ctx); !errors.Is(err, errStopped) {
			yield(*new(E), public(err))
		}
	}
}

func (f *follower[E]) run(ctx context.Context) error {
	if err := f.entity.usable(); err != nil {
		return err
	}
	initial := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 2 * time.Second}
	for backoff := initial; ; {
		before := f.sequence
		err := f.listAndWatch(ctx)
		_, final := errors.AsType[finalError](err)
		// A failure that may pass is tried again, but only once the consumer has had a baseline.
		transient := !final && f.uid != "" && (!writes.IsDefinite(err) || writes.IsBusy(err))
		if !transient && !errors.Is(err, errRelist) && !errors.Is(err, journal.ErrSuperseded) {
			return err
		}
		if f.sequence != before {
			backoff = initial
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(backoff.Step()):
		}
	}
}

// A finalError ends a watch. Without it, run would take an error that is no API answer for a lost connection.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func (f *follower[E]) request() *rest.Request {
	ref := f.entity.ref
	return f.entity.client.api.Get().Namespace(ref.Namespace).Resource(ref.Kind.Resource()).
		Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", ref.Name).String())
}

// list reads the head as a list, which has a current resourceVersion. An idle head's own may be too old to watch from.
func (f *follower[E]) list(ctx context.Context) (v1alpha1.Head, string, error) {
	list, err := f.request().Do(ctx).Get()
	if err != nil {
		return nil, "", err
	}
	heads, err := meta.ExtractList(list)
	if err != nil {
		return nil, "", err
	}
	if len(heads) == 0 {
		return nil, "", errGone(f.entity.ref)
	}
	return heads[0].(v1alpha1.Head), list.(metav1.ListInterface).GetResourceVersion(), nil
}

// listAndWatch always ends in an error.
func (f *follower[E]) listAndWatch(ctx context.Context) error {
	head, version, err := f.list(ctx)
	if err != nil {
		return err
	}
	// The watch starts first, so that commits queue up while the consumer works on a baseline.
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return f.request().Param("watch", "true").Param("allowWatchBookmarks", "true").
				Param("resourceVersion", options.ResourceVersion).Watch(ctx)
		},
	})
	if err != nil {
		return finalError{err}
	}
	defer watcher.Stop()
	if err := f.advance(ctx, head); err != nil {
		return err
	}
	for event := range watcher.ResultChan() {
		head, isHead := event.Object.(v1alpha1.Head)
		switch {
		case event.Type == watch.Deleted:
			return errGone(f.entity.ref)
		case isHead:
			err = f.advance(ctx, head)
		case apierrors.IsForbidden(apierrors.FromObject(event.Object)):
			err = apierrors.FromObject(event.Object)
		default:
			err = errRelist
		}
		if err != nil {
			return err
		}
	}
	return errRelist
}

// advance brings the consumer up to head: by its commits if the journal has them all, and else by a baseline.
func (f *follower[E]) advance(ctx context.Context, head v1alpha1.Head) error {
	if err := f.entity.client.checkOpen(); err != nil {
		return finalError{err}
	}
	if err := f.entity.checkIsOwn(head); err != nil {
		return err
	}
	journal.MarkUnadmitted(head)
	if err := journal.CheckUsable(head.GetState()); err != nil {
		return err
	}
	commits, complete := journal.Since(head.GetState(), f.sequence)
	// A head with another UID was restored, perhaps to a history that differs at the same sequence.
	if !complete || head.GetUID() != f.uid {
		common := Event{Basis: basisOf(head), Baseline: true, Gap: f.uid != ""}
		event, err := f.baseline(ctx, f.entity.client.store.Snapshot(head), common)
		if err != nil {
			return err
		}
		return f.deliver(ctx, event, head.GetUID(), head.GetState().Sequence)
	}
	commits, err := f.entity.client.store.Snapshot(head).Unstaged(ctx, commits)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		event, err := f.commit(head, commit, eventOf(head, commit))
		if err != nil {
			return finalError{err}
		}
		if err := f.deliver(ctx, event, f.uid, commit.Sequence); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower[E]) deliver(ctx context.Context, event E, uid types.UID, sequence int64) error {
	if err := errors.Join(ctx.Err(), f.entity.client.checkOpen()); err != nil {
		return finalError{err}
	}
	f.uid, f.sequence = uid, sequence
	if !f.yield(event, nil) {
		return finalError{errStopped}
	}
	return nil
}
