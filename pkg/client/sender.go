package client

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/store"
)

const (
	// sharedBytes keeps a shared patch well below what one write may carry.
	sharedBytes = journal.MaxRequestBytes / 4
	// patchTimeout is a little more than the API server's own, and frees a queue from a dead connection.
	patchTimeout = 70 * time.Second
)

// senders keeps one patch in flight for each head. Requests that arrive meanwhile share the next one,
// since concurrent patches would only make the API server retry each other's.
type senders struct {
	store *store.Store

	mu sync.Mutex
	// queues has an entry for each head whose goroutine is running.
	queues map[store.Ref][]*waiter
}

// A waiter is a request whose caller waits for its answer.
type waiter struct {
	prepared
	ctx    context.Context
	answer chan answer

	// The rest is guarded by senders.mu.
	patch *patch // The patch in flight that carries the request, or nil.
	gone  bool   // The caller has stopped waiting.
	leads bool   // The request must be the first of its patch.
	alone bool   // The request must be the only one of its patch.
}

type answer struct {
	outcome
	err error
}

type patch struct {
	waiters []*waiter
	cancel  context.CancelFunc
}

func newSenders(s *store.Store) *senders {
	return &senders{store: s, queues: map[store.Ref][]*waiter{}}
}

// submit queues a request and waits for its own answer.
func (s *senders) submit(ctx context.Context, ref store.Ref, p prepared) (outcome, error) {
	w := &waiter{prepared: p, ctx: ctx, answer: make(chan answer, 1), alone: p.resourceVersion != ""}
	s.mu.Lock()
	queue, running := s.queues[ref]
	s.queues[ref] = append(queue, w)
	s.mu.Unlock()
	if !running {
		go s.drain(ref)
	}
	select {
	case a := <-w.answer:
		return a.outcome, a.err
	case <-ctx.Done():
		return s.abandon(w)
	}
}

// abandon answers a caller whose context has ended. Its patch goes on while anyone else waits for it.
func (s *senders) abandon(w *waiter) (outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case a := <-w.answer:
		return a.outcome, a.err
	default:
	}
	w.gone = true
	if w.patch == nil {
		return outcome{}, fmt.Errorf("the write was not executed: %w", w.ctx.Err())
	}
	if !slices.ContainsFunc(w.patch.waiters, func(other *waiter) bool { return !other.gone }) {
		w.patch.cancel()
	}
	return outcome{}, uncertain(w.ctx.Err())
}

func (s *senders) drain(ref store.Ref) {
	for {
		// The patch belongs to no one caller, so it has a context of its own.
		ctx, cancel := context.WithTimeout(context.Background(), patchTimeout)
		waiters := s.take(ref, cancel)
		if len(waiters) == 0 {
			cancel()
			return
		}
		head, err := exchange(ctx, s.store, ref, waiters)
		cancel()

		s.mu.Lock()
		for _, w := range waiters {
			w.patch = nil
		}
		s.queues[ref] = append(settle(waiters, head, err), s.queues[ref]...)
		s.mu.Unlock()
	}
}

// take moves the requests of the next patch off the queue. If there are none, it removes the queue.
func (s *senders) take(ref store.Ref, cancel context.CancelFunc) []*waiter {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := slices.DeleteFunc(s.queues[ref], func(w *waiter) bool { return w.ctx.Err() != nil })
	if len(queue) == 0 {
		delete(s.queues, ref)
		return nil
	}
	count, bytes := 1, queue[0].bytes
	for ; count < min(len(queue), journal.MaxRequests) && !queue[0].alone; count++ {
		next := queue[count]
		if bytes += next.bytes; next.leads || next.alone || bytes > sharedBytes {
			break
		}
	}
	p := &patch{waiters: slices.Clone(queue[:count]), cancel: cancel}
	for _, w := range p.waiters {
		w.patch = p
	}
	s.queues[ref] = slices.Delete(queue, 0, count)
	return p.waiters
}
