package client

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

const (
	// sharedBytes keeps a shared patch well below what one write may carry.
	sharedBytes = journal.MaxRequestBytes / 4
	// patchTimeout is a little more than the API server's own, and frees a queue from a dead connection.
	patchTimeout = 70 * time.Second
	// maxLinger bounds the wait for callers who were just answered to write again.
	maxLinger = 2 * time.Millisecond
)

// senders keeps one patch in flight for each head. Requests that arrive meanwhile share the next one,
// since concurrent patches would only make the API server retry each other's.
type senders struct {
	store *storage.Store

	mu sync.Mutex
	// queues has an entry for each head whose goroutine is running.
	queues map[storage.Ref]*queue
}

type queue struct {
	waiters []*waiter
	// grown is signalled when a waiter joins.
	grown chan struct{}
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

func newSenders(s *storage.Store) *senders {
	return &senders{store: s, queues: map[storage.Ref]*queue{}}
}

// submit queues a request and waits for its own answer.
func (s *senders) submit(ctx context.Context, ref storage.Ref, p prepared) (outcome, error) {
	w := &waiter{prepared: p, ctx: ctx, answer: make(chan answer, 1), alone: p.resourceVersion != ""}
	s.mu.Lock()
	q := s.queues[ref]
	if q == nil {
		q = &queue{grown: make(chan struct{}, 1)}
		s.queues[ref] = q
		go s.drain(ref, q)
	}
	q.waiters = append(q.waiters, w)
	s.mu.Unlock()
	select {
	case q.grown <- struct{}{}:
	default:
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

func (s *senders) drain(ref storage.Ref, q *queue) {
	for {
		// The patch belongs to no one caller, so it has a context of its own.
		ctx, cancel := context.WithTimeout(context.Background(), patchTimeout)
		waiters := s.take(ref, q, cancel)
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
		writers := len(waiters) + len(q.waiters)
		q.waiters = append(settle(waiters, head, err), q.waiters...)
		s.mu.Unlock()
		if err == nil && writers > 1 {
			s.linger(q, writers)
		}
	}
}

// linger waits briefly for the queue to reach a length. Without it, callers who write in a loop
// fall into two groups that take turns, and need twice the patches.
func (s *senders) linger(q *queue, length int) {
	timeout := time.After(maxLinger)
	for {
		s.mu.Lock()
		reached := len(q.waiters) >= length
		s.mu.Unlock()
		if reached {
			return
		}
		select {
		case <-q.grown:
		case <-timeout:
			return
		}
	}
}

// take moves the requests of the next patch off the queue. If there are none, it removes the queue.
func (s *senders) take(ref storage.Ref, q *queue, cancel context.CancelFunc) []*waiter {
	s.mu.Lock()
	defer s.mu.Unlock()
	live := slices.DeleteFunc(q.waiters, func(w *waiter) bool { return w.ctx.Err() != nil })
	if len(live) == 0 {
		delete(s.queues, ref)
		return nil
	}
	count, bytes := 1, live[0].bytes
	for ; count < min(len(live), journal.MaxRequests) && !live[0].alone; count++ {
		next := live[count]
		if bytes += next.bytes; next.leads || next.alone || bytes > sharedBytes {
			break
		}
	}
	p := &patch{waiters: slices.Clone(live[:count]), cancel: cancel}
	for _, w := range p.waiters {
		w.patch = p
	}
	q.waiters = slices.Delete(live, 0, count)
	return p.waiters
}
