// Package query opens a View's sources and reads its entries at one basis.
// The controller, the webhook and the Go client all capture through it.
package query

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query/index"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// The limits of a shared Capturer. One namespace gets half of each at most.
const (
	runningCaptures, waitingCaptures = 6, 128
	runningChecks, waitingChecks     = 16, 256
	// Patience is how long a capture waits for its turn. It leaves an Inline View most of the time that its admission may take.
	Patience = 5 * time.Second
	// minSharedBytes is for what grows with a source: open heads and ConfigMaps, and the indexes and orders that no
	// cache holds. The rest of a capture has a fixed bound, so the number of running captures covers it.
	minSharedBytes = 192 << 20
)

// Capturer reads sources with the rights of its Store. It is safe for concurrent use.
type Capturer struct {
	store     *storage.Store
	indexes   *index.Cache
	orders    orders
	externals map[string]External

	// captures and checks are nil unless the Capturer is shared.
	captures, checks *queue.Queue
	// turn is set in the copy of a shared Capturer that serves one capture.
	turn *queue.Turn
}

// New returns a Capturer that keeps about indexBytes of search indexes, and at most as much of creation orders.
func New(s *storage.Store, indexBytes int64) *Capturer {
	return &Capturer{store: s, indexes: index.New(indexBytes), orders: newOrders(indexBytes)}
}

// NewShared is New for the manager, which serves many tenants. Capture waits in a queue in which namespaces take
// turns, and shares memory and processors with the other captures. Check and CheckAdded are part of a write, so
// they have a queue of their own. ReadOne and Erase wait for nothing.
func NewShared(s *storage.Store, indexBytes int64) *Capturer {
	c := New(s, indexBytes)
	c.captures = queue.New("captures", queue.Limits{
		Running: runningCaptures, Waiting: waitingCaptures, Patience: Patience,
		Bytes:      max(minSharedBytes, 3*indexBytes),
		Processors: max(runtime.GOMAXPROCS(0)-1, 1),
	})
	c.checks = queue.New("checks of Views", queue.Limits{Running: runningChecks, Waiting: waitingChecks, Patience: Patience})
	return c
}

// With returns a Capturer that shares c's caches and knows one more external source.
func (c *Capturer) With(name string, external External) *Capturer {
	with := *c
	with.externals = map[string]External{}
	maps.Copy(with.externals, c.externals)
	with.externals[name] = external
	return &with
}

// Capture returns the entries of a View, which need not be stored.
func (c *Capturer) Capture(ctx context.Context, v *v1alpha1.View, options view.Options) (captured v1alpha1.Capture, err error) {
	own := *c
	if own.turn, err = c.captures.Enter(ctx, v.Namespace); err != nil {
		return v1alpha1.Capture{}, err
	}
	defer own.turn.Leave()
	options.Done = ctx.Done()
	err = own.Read(ctx, v, func(sources []view.Source) (err error) {
		captured, err = view.Assemble(v, sources, options)
		return err
	})
	if errors.Is(err, expression.ErrAbandoned) {
		err = ctx.Err()
	}
	if err != nil {
		return v1alpha1.Capture{}, err
	}
	return captured, nil
}

// Read calls read with a View's sources at their current versions, in the order of spec.sources.
// It starts again if one of them could not stay at its version.
func (c *Capturer) Read(ctx context.Context, v *v1alpha1.View, read func([]view.Source) error) error {
	if err := view.Validate(v.Spec); err != nil {
		return err
	}
	return reread(func() error {
		defer c.turn.ReleaseTo(0)
		sources := make([]view.Source, len(v.Spec.Sources))
		// An object that a View names twice is read at one version.
		opened := map[view.Target]view.Source{}
		for i, spec := range v.Spec.Sources {
			target := view.TargetOf(spec)
			if opened[target] == nil {
				source, err := c.openRequired(ctx, v.Namespace, spec)
				if err != nil {
					return refusal.At("spec.sources", i, err)
				}
				opened[target] = source
			}
			sources[i] = opened[target]
		}
		err := read(sources)
		for _, source := range opened {
			if err := checkUnmoved(source); err != nil {
				return err
			}
		}
		return err
	})
}

// ReadOne is Read for one valid source, which is nil if it does not exist. It does not check a pin.
func (c *Capturer) ReadOne(ctx context.Context, namespace string, spec v1alpha1.ViewSource, read func(view.Source) error) error {
	return reread(func() error {
		source, err := c.open(ctx, namespace, view.TargetOf(spec))
		if err != nil {
			return err
		}
		return read(source)
	})
}

// reread also starts again after NotFound, which here means that an entity's deletion began after it was opened.
func reread(read func() error) error {
	return journal.Reread(func() error {
		if err := read(); !apierrors.IsNotFound(err) {
			return err
		}
		return journal.ErrSuperseded
	})
}

func (c *Capturer) openRequired(ctx context.Context, namespace string, spec v1alpha1.ViewSource) (view.Source, error) {
	source, err := c.open(ctx, namespace, view.TargetOf(spec))
	if err != nil {
		return nil, err
	}
	return source, view.CheckSource(spec, source)
}

// open returns nil for a source that does not exist.
func (c *Capturer) open(ctx context.Context, namespace string, target view.Target) (source view.Source, err error) {
	switch target.Kind {
	case view.Memories:
		source, err = c.openEntity(ctx, storage.Ref{Kind: v1alpha1.KindMemories, Namespace: namespace, Name: target.Name})
	case view.Transcript:
		source, err = c.openEntity(ctx, storage.Ref{Kind: v1alpha1.KindTranscript, Namespace: namespace, Name: target.Name})
	case view.ConfigMap:
		source, err = c.openConfigMap(ctx, namespace, target.Name)
	default:
		source, err = c.openExternal(ctx, target.Name)
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return source, err
}
