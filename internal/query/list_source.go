package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
)

// External is a source that a Go program supplies. Its version must change whenever its content does.
type External interface {
	Version(ctx context.Context) (id string, version int64, err error)
	Keys(ctx context.Context) ([]string, error)
	Read(ctx context.Context, key string) (view.Item, bool, error)
}

// listSource is a ConfigMap or an External as a source: a list of keys, and a way to read each.
type listSource struct {
	id      string
	version int64
	keys    func() ([]string, error)
	read    func(key string) (view.Item, bool, error)
	// current is set if the source can change while it is read.
	current func() (id string, version int64, err error)
	turn    *queue.Turn
}

// keyBytes is what a key of a ConfigMap takes in memory, besides its text.
const keyBytes = 80

func (c *Capturer) openExternal(ctx context.Context, name string) (view.Source, error) {
	external := c.externals[name]
	if external == nil {
		return nil, refusal.Invalid("external",
			"only the Go program that supplies the source %q can capture this View", name)
	}
	source := &listSource{
		keys:    sync.OnceValues(func() ([]string, error) { return external.Keys(ctx) }),
		read:    func(key string) (view.Item, bool, error) { return external.Read(ctx, key) },
		current: func() (string, int64, error) { return external.Version(ctx) },
	}
	var err error
	source.id, source.version, err = source.current()
	return source, err
}

func (c *Capturer) openConfigMap(ctx context.Context, namespace, name string) (view.Source, error) {
	object, size, err := c.store.ConfigMap(ctx, namespace, name)
	if err != nil || object.DeletionTimestamp != nil {
		return nil, err
	}
	version, err := strconv.ParseInt(object.ResourceVersion, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("the resourceVersion of ConfigMap %q: %w", name, err)
	}
	if err := c.turn.Hold(int64(size + keyBytes*len(object.Data))); err != nil {
		return nil, err
	}
	keys := slices.Sorted(maps.Keys(object.Data))
	return &listSource{
		id: string(object.UID), version: version, turn: c.turn,
		keys: func() ([]string, error) { return keys, nil },
		read: func(key string) (view.Item, bool, error) {
			content, found := object.Data[key]
			return view.Item{Key: key, Value: value.Value{Content: content}}, found, c.turn.Pace(ctx)
		},
	}, nil
}

// checkUnmoved fails if what was read from a source may be of more than one version.
func checkUnmoved(source view.Source) error {
	l, ok := source.(*listSource)
	if !ok || l.current == nil {
		return nil
	}
	id, version, err := l.current()
	if err == nil && (id != l.id || version != l.version) {
		return journal.ErrSuperseded
	}
	return err
}

func (l *listSource) Identity() (string, int64) { return l.id, l.version }

func (l *listSource) Len() (int64, error) {
	keys, err := l.keys()
	return int64(len(keys)), err
}

func (l *listSource) Read(key string) (view.Item, bool, error) { return l.read(key) }

func (l *listSource) IDs(from, to int64) ([]string, error) {
	keys, err := l.keys()
	if err != nil {
		return nil, err
	}
	return keys[from:to], nil
}

func (l *listSource) IDOf(key string) string { return key }

func (l *listSource) Get(key string) (view.Item, error) {
	item, found, err := l.read(key)
	if err == nil && !found {
		err = refusal.Invalid("external", "lists the key %q but cannot read it", key)
	}
	return item, err
}
