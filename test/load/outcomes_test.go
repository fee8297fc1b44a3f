package load

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// How a request can end, besides with the reason of a refusal.
const (
	succeeded = "succeeded"
	failed    = "failed"
)

// outcomes counts requests by how they ended. It is safe for concurrent use.
type outcomes struct {
	mu          sync.Mutex
	counts      map[string]int
	slowest     time.Duration
	lastFailure error
}

func (o *outcomes) add(took time.Duration, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	outcome := succeeded
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		outcome = string(refused.Reason)
	} else if err != nil {
		outcome, o.lastFailure = failed, err
	}
	if o.counts == nil {
		o.counts = map[string]int{}
	}
	o.counts[outcome]++
	o.slowest = max(o.slowest, took)
}

func (o *outcomes) count(outcome string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.counts[outcome]
}

func (o *outcomes) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := fmt.Sprintf("%v, the slowest in %s", o.counts, o.slowest.Round(time.Millisecond))
	if o.lastFailure != nil {
		text += fmt.Sprintf("; the last failure: %.200v", o.lastFailure)
	}
	return text
}

func (o *outcomes) allSucceeded() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.counts) == 1 && o.counts[succeeded] > 0
}
