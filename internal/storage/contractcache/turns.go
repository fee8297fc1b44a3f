package contractcache

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"
)

// turns is a semaphore for each namespace. The cost of one check or compilation is bounded, but a tenant could
// start many at once. Limiting their number bounds the memory and the processors that one tenant takes.
type turns struct {
	perNamespace int

	mu sync.Mutex
	// byNamespace has only the namespaces in which someone has a turn or waits for one.
	byNamespace map[string]*namespaceTurns
}

type namespaceTurns struct {
	*semaphore.Weighted
	callers int // those who have a turn or wait for one
}

func newTurns(perNamespace int) *turns {
	return &turns{perNamespace: perNamespace, byNamespace: map[string]*namespaceTurns{}}
}

// await returns once it is the caller's turn, in the order of arrival. The caller must then call end.
func (t *turns) await(ctx context.Context, namespace string) (end func(), err error) {
	own := t.addCallers(namespace, 1)
	if err := own.Acquire(ctx, 1); err != nil {
		t.addCallers(namespace, -1)
		return nil, fmt.Errorf("waiting behind other contract checks in namespace %q: %w", namespace, err)
	}
	return func() {
		own.Release(1)
		t.addCallers(namespace, -1)
	}, nil
}

// addCallers makes a namespace's semaphore for its first caller, and drops it after the last.
func (t *turns) addCallers(namespace string, count int) *namespaceTurns {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.byNamespace[namespace]
	if own == nil {
		own = &namespaceTurns{Weighted: semaphore.NewWeighted(int64(t.perNamespace))}
		t.byNamespace[namespace] = own
	}
	own.callers += count
	if own.callers == 0 {
		delete(t.byNamespace, namespace)
	}
	return own
}
