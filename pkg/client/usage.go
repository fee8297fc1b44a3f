package client

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Usage counts how often each exact message was used, such as in a model's input. The counts
// live in this process and are never stored. It is safe for concurrent use.
type Usage struct {
	mu     *sync.Mutex
	counts map[MessageRef]int64
	// windows holds the Clients that the Usage was reached through.
	windows []*Client
}

// NewUsage returns a Usage with no counts. Its memory grows with the number of different messages.
func NewUsage() *Usage { return &Usage{mu: new(sync.Mutex), counts: map[MessageRef]int64{}} }

// In returns a Usage with the same counts that fails with [ErrClosed] once window is closed; see [Client.Window].
func (u *Usage) In(window *Client) *Usage {
	return &Usage{mu: u.mu, counts: u.counts, windows: append([]*Client{window}, u.windows...)}
}

// Use counts one use of each message, however often this call names it.
func (u *Usage) Use(messages ...MessageRef) error {
	if err := u.checkOpen(); err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for m := range sets.New(messages...) {
		u.counts[m]++
	}
	return nil
}

// Count returns the number of calls of Use that named the message.
func (u *Usage) Count(message MessageRef) (int64, error) {
	if err := u.checkOpen(); err != nil {
		return 0, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.counts[message], nil
}

func (u *Usage) checkOpen() error {
	for _, window := range u.windows {
		if err := window.checkOpen(); err != nil {
			return err
		}
	}
	return nil
}
