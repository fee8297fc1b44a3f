package client

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
)

// A Source is your own data as a source of Views. A spec names it under external, and [Client.WithSource] supplies it.
// Mnemo checks its version before and after each use, so the methods need no lock between them.
type Source interface {
	// Version returns an id that tells the source from a namesake, and a number that changes whenever its content does.
	Version(ctx context.Context) (id string, version int64, err error)
	// Keys lists every entry's key, oldest first. It is called only for a select or [View.List].
	Keys(ctx context.Context) ([]string, error)
	// Read returns one entry.
	Read(ctx context.Context, key string) (entry SourceEntry, found bool, err error)
}

// A SourceEntry is one entry of a [Source].
type SourceEntry struct {
	// Content must be valid UTF-8 and not blank.
	Content string
	// Metadata is optional JSON, which where can test.
	Metadata json.RawMessage
	// Summary describes the entry in an [Index].
	Summary string
}

// WithSource returns a Client whose Views find source under this name.
func (c *Client) WithSource(name string, source Source) *Client {
	with := *c
	with.capturer = c.capturer.With(name, adapter{source})
	return &with
}

// adapter checks and copies what a Source returns.
type adapter struct{ Source }

func (a adapter) Read(ctx context.Context, key string) (view.Item, bool, error) {
	entry, found, err := a.Source.Read(ctx, key)
	if err != nil || !found {
		return view.Item{}, false, err
	}
	checked, err := value.New(entry.Content, entry.Metadata)
	if err != nil {
		return view.Item{}, false, fmt.Errorf("the entry %q of an external source: %w", key, err)
	}
	return view.Item{Key: key, Summary: entry.Summary, Value: checked}, true, nil
}
