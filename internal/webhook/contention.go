package webhook

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
)

const (
	// maxHold bounds the delay that waiting adds to one attempt.
	maxHold = 5 * time.Second
	// These bound how long a turn is reserved for a retry, which never arrives if it goes to another replica.
	minReservation, maxReservation = 20 * time.Millisecond, time.Second

	// maxQueues is how many heads have a queue at a time.
	maxQueues = 4096
	// maxRemembered is how many answered writes keep their place in case they are retried.
	maxRemembered = 64
)

// contentionQueue orders the writers of one head that reach this replica by their arrival. It holds back answers.
// It changes only their timing: the API server's compare-and-swap still decides what commits.
//
// Of the answers that build on one resourceVersion, only one can commit. For each of the others, the API server
// rereads the head and calls the webhook again at once. Without a queue every round would repeat the work of every
// writer, and a slow one would always lose. With it, three writes that all build on version 1 go like this:
//
//	A arrives on 1   It is the first on 1, so it is answered. The API server stores version 2.
//	B arrives on 1   It will conflict. It is answered, since only that starts its retry.
//	                 The turn is now reserved for B: everyone else is held until its retry arrives.
//	C arrives on 1   It waits for B's retry, as would a newcomer that builds on 2.
//	B returns on 2   It has kept its place ahead of C, and is answered. The API server stores version 3.
//	                 C is next, and will conflict. It is answered, and the turn is reserved for it.
//	C returns on 3   It is answered. The API server stores version 4.
//
// The API server takes longer to store a large write, so B may overtake A although A was answered first. When A
// returns, it gets a head start: after its next turn, the others are held for as long as its last attempt took.
//
// Invariants: whenever mu is free, attempts are waiting only if the turn is reserved. Every attempt is answered
// exactly once: in the order of places, or out of turn when maxHold has passed or its call has ended.
type contentionQueue struct {
	mu sync.Mutex
	// taken is the newest resourceVersion on which an attempt has had its turn.
	taken    string
	arrivals uint64
	// waiting is sorted by place; answered is oldest first.
	waiting, answered []*attempt

	// reserved is the attempt whose retry or head start everyone waits for, if any.
	reserved *attempt
	// retryTime is how long the last retry took to arrive.
	retryTime time.Duration
}

// attempt is one call of the webhook about a write.
type attempt struct {
	// write is the digest of the requests. It and place are the same for each attempt of a write.
	write string
	place uint64
	// version is the resourceVersion that the answer builds on.
	version string
	// turn is closed to let the answer go.
	turn chan struct{}
	// answeredAt is when it did, and first says that no other attempt had built on that version.
	answeredAt time.Time
	first      bool
	// headStart is zero unless the write has been overtaken.
	headStart time.Duration
}

// await returns when an attempt that changes the head should get its answer.
func (q *contentionQueue) await(ctx context.Context, write, version string) {
	a := q.join(write, version)
	ctx, cancel := context.WithTimeout(ctx, maxHold)
	defer cancel()
	select {
	case <-a.turn:
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		if at := slices.Index(q.waiting, a); at >= 0 {
			q.answer(at)
		}
	}
}

// join queues an attempt: a retry in the place that its write had, and any other at the end.
func (q *contentionQueue) join(write, version string) *attempt {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.arrivals++
	a := &attempt{write: write, version: version, place: q.arrivals, turn: make(chan struct{})}
	if at := slices.IndexFunc(q.answered, func(earlier *attempt) bool { return earlier.write == write }); at >= 0 {
		earlier := q.answered[at]
		a.place, a.headStart = earlier.place, earlier.headStart
		if took := time.Since(earlier.answeredAt); !earlier.first {
			q.retryTime = took
		} else if took < maxHold { // any later, it is an equal write and no retry
			a.headStart = took
		}
		q.answered = slices.Delete(q.answered, at, at+1)
	}
	ahead, _ := slices.BinarySearchFunc(q.waiting, a, func(a, b *attempt) int { return cmp.Compare(a.place, b.place) })
	q.waiting = slices.Insert(q.waiting, ahead, a)
	if q.reserved != nil && q.reserved.first && q.isUntaken(version) {
		q.reserved = nil // The head has moved on, so the head start is over.
	}
	q.endReservation(write)
	return a
}

// claim takes the turn on a version if it is free. It is for a write whose retry nobody must wait for.
func (q *contentionQueue) claim(version string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.reserved != nil || !q.isUntaken(version) {
		return false
	}
	q.taken = version
	return true
}

// skip is for an attempt that changes nothing or is refused, and so needs no turn.
func (q *contentionQueue) skip(write string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.endReservation(write)
}

// endReservation lets the queue move on, if this is the write whose retry it was waiting for.
func (q *contentionQueue) endReservation(write string) {
	if q.reserved != nil && q.reserved.write == write {
		q.reserved = nil
	}
	q.answerWaiting()
}

// answerWaiting answers the waiting attempts in order. It stops after one that builds on a version that is
// already taken: that one will conflict, and the others must wait for its retry.
func (q *contentionQueue) answerWaiting() {
	for q.reserved == nil && len(q.waiting) > 0 {
		a := q.answer(0)
		if a.first = q.isUntaken(a.version); !a.first {
			q.reserve(a, max(3*q.retryTime, minReservation))
			continue
		}
		if q.taken = a.version; a.headStart > 0 {
			q.reserve(a, a.headStart)
		}
	}
}

func (q *contentionQueue) isUntaken(version string) bool {
	order, err := resourceversion.CompareResourceVersion(version, q.taken)
	return err != nil || order > 0 // The comparison fails while no version is taken.
}

func (q *contentionQueue) answer(at int) *attempt {
	a := q.waiting[at]
	close(a.turn)
	a.answeredAt = time.Now()
	q.waiting = slices.Delete(q.waiting, at, at+1)
	q.answered = append(q.answered[max(0, len(q.answered)-maxRemembered):], a)
	return a
}

func (q *contentionQueue) reserve(a *attempt, period time.Duration) {
	q.reserved = a
	time.AfterFunc(min(period, maxReservation), func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.reserved == a {
			q.reserved = nil
			q.answerWaiting()
		}
	})
}
