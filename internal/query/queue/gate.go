package queue

import (
	"context"
	"sync"
	"time"
)

// NewForLarge returns a Queue for the jobs that work on large values. Each holds about ten times a value's size,
// so two run at a time, and one for each namespace.
func NewForLarge(patience time.Duration) *Queue {
	return New("large values", Limits{Running: 2, Waiting: 4096, Patience: patience})
}

// A Gate is the way into a Queue for a job that may never need to enter. It is safe for concurrent use.
type Gate struct {
	queue     *Queue
	namespace string

	mu   sync.Mutex
	turn *Turn
}

// Gate returns a Gate for one job of a namespace. The caller must Leave it.
func (q *Queue) Gate(namespace string) *Gate { return &Gate{queue: q, namespace: namespace} }

// Pass is Enter, unless the job has passed already.
func (g *Gate) Pass(ctx context.Context) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.turn == nil {
		g.turn, err = g.queue.Enter(ctx, g.namespace)
	}
	return err
}

// Leave gives back the job's place, if it has one. The job may pass again later.
func (g *Gate) Leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.turn.Leave()
	g.turn = nil
}
