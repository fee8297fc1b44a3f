package contractcache

import (
	"context"
	"fmt"
	"sync"
)

// turns lets each namespace do only so many things at once. One piece of work is bounded by its budget,
// and this bounds the memory and the share of the processors that all those of one tenant take together.
type turns struct {
	each int

	mu sync.Mutex
	// byNamespace has only the namespaces in which someone has a turn or waits for one.
	byNamespace map[string]*line
}

type line struct {
	taken   chan struct{}
	members int
}

func newTurns(each int) *turns { return &turns{each: each, byNamespace: map[string]*line{}} }

// await returns once it is the caller's turn, in the order of arrival. The caller must then call end.
func (t *turns) await(ctx context.Context, namespace string) (end func(), err error) {
	l := t.join(namespace)
	select {
	case l.taken <- struct{}{}:
		return func() {
			<-l.taken
			t.leave(namespace, l)
		}, nil
	case <-ctx.Done():
		t.leave(namespace, l)
		return nil, fmt.Errorf("waiting behind other contract checks in namespace %q: %w", namespace, ctx.Err())
	}
}

func (t *turns) join(namespace string) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.byNamespace[namespace]
	if l == nil {
		l = &line{taken: make(chan struct{}, t.each)}
		t.byNamespace[namespace] = l
	}
	l.members++
	return l
}

func (t *turns) leave(namespace string, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.members--; l.members == 0 {
		delete(t.byNamespace, namespace)
	}
}
