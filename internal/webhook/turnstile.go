package webhook

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

const (
	// maxHold bounds the delay that waiting adds to one attempt.
	maxHold = 5 * time.Second
	// A turn is kept for a retry only so long, since the retry may go to another replica.
	minReservation, maxReservation = 20 * time.Millisecond, time.Second

	maxTurnstiles = 4096
	// maxRemembered is how many answered writes keep their place in case they come back.
	maxRemembered = 64
)

// turnstiles let many writers of one head commit in the order of their arrival.
//
// Of the writes admitted at one resourceVersion only one can commit. The API server retries the
// others at once, at full cost, and a slow one would lose for ever. So answers are held back, and
// a write that is bound to be retried keeps its turn. Only their timing changes: the compare-and-swap still decides.
type turnstiles struct {
	byHead *otter.Cache[types.UID, *turnstile]
}

// attempt is one call of the webhook about a write.
type attempt struct {
	// write is the same for each attempt of a write.
	write string
	// version is the resourceVersion that the answer builds on.
	version string
	place   uint64
	turn    chan struct{}
	// reservedAt is when it was answered as bound to be retried.
	reservedAt time.Time
}

type turnstile struct {
	mu sync.Mutex
	// taken is the newest resourceVersion on which an answer was given.
	taken    string
	arrivals uint64
	// waiting is sorted by place; answered is oldest first.
	waiting, answered []*attempt

	// reserved is the write whose retry everyone waits for, if any.
	reserved *attempt
	// retryTime is how long the last retry took to arrive.
	retryTime time.Duration
}

func newTurnstiles() turnstiles {
	return turnstiles{otter.Must(&otter.Options[types.UID, *turnstile]{MaximumSize: maxTurnstiles})}
}

func (ts turnstiles) of(head types.UID) *turnstile {
	t, _ := ts.byHead.ComputeIfAbsent(head, func() (*turnstile, bool) { return &turnstile{}, false })
	return t
}

// await returns when an attempt that changes the head should get its answer.
func (t *turnstile) await(ctx context.Context, write, version string) {
	a := t.join(write, version)
	ctx, cancel := context.WithTimeout(ctx, maxHold)
	defer cancel()
	select {
	case <-a.turn:
	case <-ctx.Done():
		t.mu.Lock()
		defer t.mu.Unlock()
		if at := slices.Index(t.waiting, a); at >= 0 {
			t.answer(at)
		}
	}
}

func (t *turnstile) join(write, version string) *attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.arrivals++
	a := &attempt{write: write, version: version, place: t.arrivals, turn: make(chan struct{})}
	if at := slices.IndexFunc(t.answered, func(earlier *attempt) bool { return earlier.write == write }); at >= 0 {
		a.place = t.answered[at].place
		if since := t.answered[at].reservedAt; !since.IsZero() {
			t.retryTime = time.Since(since)
		}
		t.answered = slices.Delete(t.answered, at, at+1)
	}
	ahead := 0
	for ahead < len(t.waiting) && t.waiting[ahead].place < a.place {
		ahead++
	}
	t.waiting = slices.Insert(t.waiting, ahead, a)
	t.returned(write)
	return a
}

// pass is for an attempt that changes nothing or is refused, and so needs no turn.
func (t *turnstile) pass(write string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.returned(write)
}

func (t *turnstile) returned(write string) {
	if t.reserved != nil && t.reserved.write == write {
		t.reserved = nil
	}
	t.dispatch()
}

// dispatch answers in order, until it meets an attempt that is too late for its version.
func (t *turnstile) dispatch() {
	for t.reserved == nil && len(t.waiting) > 0 {
		a := t.answer(0)
		if order, err := resourceversion.CompareResourceVersion(a.version, t.taken); err != nil || order > 0 {
			t.taken = a.version
			continue
		}
		t.reserve(a)
	}
}

func (t *turnstile) answer(at int) *attempt {
	a := t.waiting[at]
	close(a.turn)
	t.waiting = slices.Delete(t.waiting, at, at+1)
	t.answered = append(t.answered[max(0, len(t.answered)-maxRemembered):], a)
	return a
}

func (t *turnstile) reserve(a *attempt) {
	t.reserved, a.reservedAt = a, time.Now()
	time.AfterFunc(min(max(3*t.retryTime, minReservation), maxReservation), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.reserved == a {
			t.reserved = nil
			t.dispatch()
		}
	})
}
