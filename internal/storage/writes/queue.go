package writes

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

const (
	// sharedBytes keeps a shared patch well below what one write may carry.
	sharedBytes = journal.MaxRequestBytes / 4
	// patchTimeout is a little more than the API server's own, and frees a queue from a dead connection.
	patchTimeout = 70 * time.Second
	// maxLinger bounds the wait for callers who were just answered to write again.
	maxLinger = 25 * time.Millisecond
)

// A Queue sends the writes of one process, with one patch in flight for each head. Concurrent patches would only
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
// error, and its caller may submit a Busy one anew. A caller whose context ends stops waiting at once (see abandon).
// After a shared patch the queue pauses, so that its callers can join the next one too (see linger).
//
// The invariants are:
//   - A head is in heads exactly while one goroutine runs drain for it, and only that goroutine sends its patches.
//   - Requests keep their order, except for the manager's own: those that are sent again go back to the front.
//   - A request is sent again only if its patch was definitely not executed, so it never commits twice.
//   - A patch that fails either answers a caller or makes the next patch shorter, so resending ends.
//   - A request is answered at most once, into a channel with room, so a caller who has left blocks nobody.
type Queue struct {
	store *storage.Store
	// shortcut is nil outside the manager.
	shortcut *shortcut

	mu    sync.Mutex
	heads map[storage.Ref]*headQueue
}

// NewQueue returns a Queue that writes with the rights of its Store. It is safe for concurrent use.
func NewQueue(store *storage.Store) *Queue {
	return &Queue{store: store, heads: map[storage.Ref]*headQueue{}}
}

// Waiting is the number of requests that wait for a patch.
func (q *Queue) Waiting() (count int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, head := range q.heads {
		count += len(head.waiters)
	}
	return count
}

// A headQueue holds the requests for one head that are not in flight.
type headQueue struct {
	waiters []*waiter
	// grown is signalled when a waiter joins.
	grown chan struct{}
}

// A waiter is a request whose caller waits for its answer.
type waiter struct {
	// requests has one element, unless the waiter is alone.
	requests        []v1alpha1.Request
	bytes           int
	resourceVersion string
	// urgent puts it at the front of the queue.
	urgent bool

	ctx    context.Context
	answer chan answer

	// The rest is guarded by Queue.mu.
	patch *patch // The patch in flight that carries the request, or nil.
	first bool   // The request must be the first of its patch.
	alone bool   // The request must be the only one of its patch.
}

func (w *waiter) abandoned() bool { return w.ctx.Err() != nil }

type patch struct {
	waiters []*waiter
	cancel  context.CancelFunc
}

// await queues a waiter, and returns its own answer.
func (q *Queue) await(ctx context.Context, ref storage.Ref, w *waiter) answer {
	w.ctx, w.answer = ctx, make(chan answer, 1)
	q.mu.Lock()
	queued := q.heads[ref]
	if queued == nil {
		queued = &headQueue{grown: make(chan struct{}, 1)}
		q.heads[ref] = queued
		go q.drain(ref, queued)
	}
	if w.urgent {
		queued.waiters = slices.Insert(queued.waiters, 0, w)
	} else {
		queued.waiters = append(queued.waiters, w)
	}
	q.mu.Unlock()
	select {
	case queued.grown <- struct{}{}:
	default:
	}
	select {
	case a := <-w.answer:
		return a
	case <-ctx.Done():
		return q.abandon(w)
	}
}

// abandon answers a caller whose context has ended. A request that is not in flight will never be sent.
// One that is in flight is uncertain, and its patch goes on as long as anyone else waits for it.
func (q *Queue) abandon(w *waiter) answer {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(w.answer) > 0 {
		return <-w.answer
	}
	if w.patch == nil {
		return answer{err: notExecuted(w.ctx.Err())}
	}
	if !slices.ContainsFunc(w.patch.waiters, func(other *waiter) bool { return !other.abandoned() }) {
		w.patch.cancel()
	}
	return answer{err: uncertain(w.ctx.Err())}
}

// drain sends one patch after another, until no request is left.
func (q *Queue) drain(ref storage.Ref, queued *headQueue) {
	for {
		// The patch belongs to no one caller, so it has a context of its own.
		ctx, cancel := context.WithTimeout(context.Background(), patchTimeout)
		waiters := q.take(ref, queued, cancel)
		if len(waiters) == 0 {
			cancel()
			return
		}
		began := time.Now()
		head, err := q.send(ctx, ref, waiters)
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
		if err == nil && writers > 1 && !waiters[0].urgent {
			q.linger(queued, writers, min(time.Since(began)/2, maxLinger))
		}
	}
}

// linger waits until so many writers are queued, or an urgent one. Without it, callers who write in a loop fall into
// two groups that take turns, and need twice the patches. Its patience is less than a patch takes, or it would not pay.
func (q *Queue) linger(queued *headQueue, writers int, patience time.Duration) {
	timeout := time.After(patience)
	for {
		q.mu.Lock()
		reached := len(queued.waiters) >= writers || len(queued.waiters) > 0 && queued.waiters[0].urgent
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
func (q *Queue) take(ref storage.Ref, queued *headQueue, cancel context.CancelFunc) []*waiter {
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
