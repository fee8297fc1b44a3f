package client

import (
	"fmt"
	"sync/atomic"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

type window struct {
	contextID string
	parent    *window
	closed    atomic.Bool
}

// Window returns a Client for one call, such as an agent's turn, and the function that closes it.
//
// Writes through the window carry contextID in their origin and their [Operation].
// Once it is closed, everything made from it fails with [ErrClosed], windows within it included.
// Writes already begun run to their end, and the entities live on.
func (c *Client) Window(contextID string) (scoped *Client, closeWindow func()) {
	inner := *c
	inner.window = &window{contextID: contextID, parent: c.window}
	return &inner, func() { inner.window.closed.Store(true) }
}

func (c *Client) checkOpen() error {
	for w := c.window; w != nil; w = w.parent {
		if w.closed.Load() {
			return fmt.Errorf("%w: %q", ErrClosed, w.contextID)
		}
	}
	return nil
}

// stamp returns the contextId that a field must carry, where the caller gave this one or none.
func (c *Client) stamp(field, given string) (string, error) {
	switch {
	case c.window == nil:
		return given, nil
	case given != "" && given != c.window.contextID:
		return "", refusal.Invalid(field, "is %q, but the window's is %q; leave it empty", given, c.window.contextID)
	}
	return c.window.contextID, nil
}
