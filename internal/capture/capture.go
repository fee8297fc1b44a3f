// Package capture opens a View's sources and reads its entries at one basis.
// The controller, the webhook and the Go client all capture through it.
package capture

import (
	"context"
	"errors"
	"maps"

	"github.com/maypok86/otter/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/index"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// attempts bounds how often a read starts again because a source changed under it.
const attempts = 8

// Capturer reads sources with the rights of its Store. It is safe for concurrent use.
type Capturer struct {
	store     *store.Store
	indexes   *index.Cache
	orders    *otter.Cache[types.UID, weighed]
	externals map[string]External
}

// New returns a Capturer that keeps about indexBytes of search indexes, and a quarter of that in creation orders.
func New(s *store.Store, indexBytes int64) *Capturer {
	return &Capturer{store: s, indexes: index.New(indexBytes), orders: newOrders(indexBytes / 4)}
}

// NewShared is New for the manager, whose captures are those of many tenants.
func NewShared(s *store.Store, indexBytes int64) *Capturer { return New(s, indexBytes) }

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
	options.Done = ctx.Done()
	err = c.Read(ctx, v, func(sources []view.Source) (err error) {
		captured, err = view.Capture(v, sources, options)
		return err
	})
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
	return retry(func() error {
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
	return retry(func() error {
		source, err := c.open(ctx, namespace, view.TargetOf(spec))
		if err != nil {
			return err
		}
		return read(source)
	})
}

func retry(read func() error) error {
	for range attempts {
		// Not found, here, is an entity whose deletion began after it was opened.
		if err := read(); !errors.Is(err, store.ErrSuperseded) && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return refusal.New(v1alpha1.ReasonBusy, "", "a source changed each of the %d times that it was read; try again", attempts)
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
		source, err = c.openEntity(ctx, store.Ref{Kind: v1alpha1.KindMemories, Namespace: namespace, Name: target.Name})
	case view.Transcript:
		source, err = c.openEntity(ctx, store.Ref{Kind: v1alpha1.KindTranscript, Namespace: namespace, Name: target.Name})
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
