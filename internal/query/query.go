// Package query does the reading for Views and search. It opens a View's sources and reads them at one basis,
// for the controller, the webhook and the Go client. The rules of what a View selects are in memorycore/view.
//
// Subpackage index keeps the search indexes, embedder gets vectors, and queue shares the manager fairly among
// namespaces.
package query

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query/embedder"
	"github.com/mnemo-operator/mnemo/internal/query/index"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// The limits of a shared Capturer. One namespace gets half of each at most.
const (
	runningCaptures, waitingCaptures = 6, 128
	runningChecks, waitingChecks     = 16, 256
	// Patience is how long a capture waits for its turn. An Inline View is captured during admission,
	// and this leaves it most of the time that admission may take.
	Patience = 5 * time.Second
	// minSharedBytes is the least memory that captures share for what grows with a source: open heads and ConfigMaps,
	// and the indexes and orders that no cache holds. The rest of a capture has a fixed bound, and is not counted.
	minSharedBytes = 192 << 20
)

// Capturer reads sources with the rights of its Store. It is safe for concurrent use.
type Capturer struct {
	store     *storage.Store
	indexes   *index.Cache
	orders    orderCache
	externals map[string]External
	// embedder is nil outside a manager that has one.
	embedder *embedder.Embedder
	// declinesSemantic is that of DecliningSemantic.
	declinesSemantic bool

	// captures and checks are nil unless the Capturer is shared.
	captures, checks *queue.Queue
	// turn is set in the copy of a shared Capturer that serves one capture.
	turn *queue.Turn
	// waited is how long that capture has waited for the embedder.
	waited time.Duration
}

// New returns a Capturer that keeps about indexBytes of search indexes, and at most as much of creation orders.
func New(s *storage.Store, indexBytes int64) *Capturer {
	return &Capturer{store: s, indexes: index.New(indexBytes), orders: newOrderCache(indexBytes)}
}

// NewShared is New for the manager, which serves many tenants. Capture waits in a queue in which namespaces take
// turns, and shares memory and processors with the other captures. Check and CheckAdded are part of a write, so
// they have a queue of their own. readOne and Erase wait for nothing. The embedder may be nil.
func NewShared(s *storage.Store, indexBytes int64, e *embedder.Embedder) *Capturer {
	c := New(s, indexBytes)
	if c.embedder = e; e != nil {
		c.indexes = index.New(2 * indexBytes) // The vector of a text takes more room than its words.
	}
	c.captures = queue.New("captures", queue.Limits{
		Running: runningCaptures, Waiting: waitingCaptures, Patience: Patience,
		Bytes:      max(minSharedBytes, 3*indexBytes),
		Processors: max(runtime.GOMAXPROCS(0)-1, 1),
	})
	checkLimits := queue.Limits{Running: runningChecks, Waiting: waitingChecks, Patience: Patience}
	c.checks = queue.New("checks of Views", checkLimits)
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
func (c *Capturer) Capture(ctx context.Context, v *v1alpha1.View, options view.Options) (v1alpha1.Capture, error) {
	options.Done = ctx.Done()
	return c.inTurn(ctx, v.Namespace, func(c *Capturer) (captured v1alpha1.Capture, err error) {
		err = c.Read(ctx, v, func(sources []view.Source) (err error) {
			captured, err = view.Assemble(v, sources, options)
			return err
		})
		return captured, err
	})
}

// inTurn waits for the namespace's turn, and calls capture with a copy of c that has that turn.
func (c *Capturer) inTurn(
	ctx context.Context, namespace string, capture func(*Capturer) (v1alpha1.Capture, error),
) (v1alpha1.Capture, error) {
	turn, err := c.captures.Enter(ctx, namespace)
	if err != nil {
		return v1alpha1.Capture{}, err
	}
	defer turn.Leave()
	own := *c
	own.turn = turn
	captured, err := capture(&own)
	if errors.Is(err, expression.ErrAbandoned) {
		err = ctx.Err()
	}
	if err != nil {
		return v1alpha1.Capture{}, err
	}
	return captured, nil
}

// Erase returns the capture in a View's status, less what has been deleted since. It only looks entries up.
// If a source cannot be read, Erase goes on with the others, and returns the result together with the error.
func (c *Capturer) Erase(ctx context.Context, v *v1alpha1.View) (v1alpha1.Capture, error) {
	held := v.Status.Capture.DeepCopy()
	var failures []error
	for _, spec := range v.Spec.Sources {
		if !view.HasText(*held, spec.Name) {
			continue
		}
		erase := func(source view.Source) error { return view.Erase(v, held, spec, source) }
		err := c.readOne(ctx, v.Namespace, spec, erase)
		// An awaited source is Busy while it is being restored, which is no failure.
		if !slices.Contains(held.Awaited, spec.Name) || !refusal.Is(err, v1alpha1.ReasonBusy) {
			failures = append(failures, err)
		}
	}
	return *held, errors.Join(failures...)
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

// readOne is Read for one valid source, which is nil if it does not exist. It does not check a pin.
func (c *Capturer) readOne(
	ctx context.Context, namespace string, spec v1alpha1.ViewSource, read func(view.Source) error,
) error {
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
		source, err = c.openEntity(ctx, v1alpha1.KindMemories, namespace, target.Name)
	case view.Transcript:
		source, err = c.openEntity(ctx, v1alpha1.KindTranscript, namespace, target.Name)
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
