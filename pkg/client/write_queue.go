package client

import (
	"context"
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

// A writeQueue sends the writes of one Client, with one patch in flight for each head. Concurrent patches would only
// make the API server retry each other's, so the requests that arrive meanwhile wait, and share the next patch.
//
// The requests of a patch commit all or none, but each caller must get the answer that it would have got alone.
// For example, B, C and D arrive while A is in flight, and C deletes an item that does not exist:
//
//	[A]      commits.
//	[B C D]  is refused because of C. The fault may depend on B, which has not committed, so nobody is answered.
//	[B]      commits. C must start the next patch, so that a refusal is certainly its own.
//	[C D]    is refused because of C. Nothing came before it, so its caller gets the refusal.
//	[D]      commits.
//
// If a refusal names no request, each is sent again alone. If the answer is lost or Busy, every request gets that
// error, and entity.send submits a Busy one anew. A caller whose context ends stops waiting at once (see abandon).
// After a shared patch the queue pauses, so that its callers can join the next one too (see linger).
//
// The invariants are:
//   - A head is in heads exactly while one goroutine runs drain for it, and only that goroutine sends its patches.
//   - Within the queue, requests keep their order: those that are sent again go back to the front.
//   - A request is sent again only if its patch was definitely not executed, so it never commits twice.
//   - A patch that fails either answers a caller or makes the next patch shorter, so resending ends.
//   - A request is answered at most once, into a channel with room, so a caller who has left blocks nobody.
//
// This file decides which requests go in a patch, and write_patch.go sends it and answers them.
type writeQueue struct {
	store *storage.Store

	mu    sync.Mutex
	heads map[storage.Ref]*headQueue
}

// A headQueue holds the requests for one head that are not in flight.
type headQueue struct {
	waiters []*waiter
	// grown is signalled when a waiter joins.
	grown chan struct{}
}

// A waiter is a request whose caller waits for its answer.
type waiter struct {
	prepared
	ctx    context.Context
	answer chan answer

	// The rest is guarded by writeQueue.mu.
	patch *patch // The patch in flight that carries the request, or nil.
	first bool   // The request must be the first of its patch.
	alone bool   // The request must be the only one of its patch.
}

func (w *waiter) abandoned() bool { return w.ctx.Err() != nil }

type answer struct {
	outcome
	err error
}

type patch struct {
	waiters []*waiter
	cancel  context.CancelFunc
}

// submit queues a request and waits for its own answer.
func (q *writeQueue) submit(ctx context.Context, ref storage.Ref, p prepared) (outcome, error) {
	w := &waiter{prepared: p, ctx: ctx, answer: make(chan answer, 1), alone: p.resourceVersion != ""}
	q.mu.Lock()
	queued := q.heads[ref]
	if queued == nil {
		queued = &headQueue{grown: make(chan struct{}, 1)}
		q.heads[ref] = queued
		go q.drain(ref, queued)
	}
	queued.waiters = append(queued.waiters, w)
	q.mu.Unlock()
	select {
	case queued.grown <- struct{}{}:
	default:
	}
	select {
	case a := <-w.answer:
		return a.outcome, a.err
	case <-ctx.Done():
		return q.abandon(w)
	}
}

// abandon answers a caller whose context has ended. A request that is not in flight will never be sent.
// One that is in flight is uncertain, and its patch goes on as long as anyone else waits for it.
func (q *writeQueue) abandon(w *waiter) (outcome, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(w.answer) > 0 {
		a := <-w.answer
		return a.outcome, a.err
	}
	if w.patch == nil {
		return outcome{}, notExecuted(w.ctx.Err())
	}
	if !slices.ContainsFunc(w.patch.waiters, func(other *waiter) bool { return !other.abandoned() }) {
		w.patch.cancel()
	}
	return outcome{}, uncertain(w.ctx.Err())
}

// drain sends one patch after another, until no request is left.
func (q *writeQueue) drain(ref storage.Ref, queued *headQueue) {
	for {
		// The patch belongs to no one caller, so it has a context of its own.
		ctx, cancel := context.WithTimeout(context.Background(), patchTimeout)
		waiters := q.take(ref, queued, cancel)
		if len(waiters) == 0 {
			cancel()
			return
		}
		head, err := sendPatch(ctx, q.store, ref, waiters)
		cancel()

		q.mu.Lock()
		for _, w := range waiters {
			w.patch = nil
		}
		writers := len(waiters) + len(queued.waiters)
		if err == nil {
			answerAccepted(waiters, head)
		} else {
			queued.waiters = append(answerFailed(waiters, err), queued.waiters...)
		}
		q.mu.Unlock()
		if err == nil && writers > 1 {
			q.linger(queued, writers)
		}
	}
}

// linger waits briefly until so many writers are queued. Without it, callers who write in a loop
// fall into two groups that take turns, and need twice the patches.
func (q *writeQueue) linger(queued *headQueue, writers int) {
	timeout := time.After(maxLinger)
	for {
		q.mu.Lock()
		reached := len(queued.waiters) >= writers
		q.mu.Unlock()
		if reached {
			return
		}
		select {
		case <-queued.grown:
		case <-timeout:
			return
		}
	}
}

// take moves the requests of the next patch off the queue. If there are none, it removes the head's queue.
func (q *writeQueue) take(ref storage.Ref, queued *headQueue, cancel context.CancelFunc) []*waiter {
	q.mu.Lock()
	defer q.mu.Unlock()
	live := slices.DeleteFunc(queued.waiters, (*waiter).abandoned)
	if len(live) == 0 {
		delete(q.heads, ref)
		return nil
	}
	count, bytes := 1, live[0].bytes
	for ; count < min(len(live), journal.MaxRequests) && !live[0].alone; count++ {
		next := live[count]
		bytes += next.bytes
		if next.first || next.alone || bytes > sharedBytes {
			break
		}
	}
	p := &patch{waiters: slices.Clone(live[:count]), cancel: cancel}
	for _, w := range p.waiters {
		w.patch = p
	}
	queued.waiters = slices.Delete(live, 0, count)
	return p.waiters
}
