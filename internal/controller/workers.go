package controller

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// pool describes the workers of one controller.
type pool struct {
	// share is how many of the workers one namespace may have. The default is half of them.
	workers, share int
	// longestBackoff is the longest pause between retries. The default is short, since writers may be waiting.
	longestBackoff time.Duration
	// isUrgent, if set, picks the requests that go first within their namespace.
	isUrgent func(ctrl.Request) bool
	// isSlow, if set, picks the requests that count as one namespace of their own, whichever they are in.
	isSlow func(ctrl.Request) bool
}

// wakeFunc queues an object for a controller after a delay. Further calls before then make no further reconcile.
type wakeFunc func(key client.ObjectKey, delay time.Duration)

// wakeable builds a controller that others can wake.
type wakeable struct {
	*ctrl.Builder
	wake wakeFunc
}

func (d deps) newController(mgr ctrl.Manager, name string, p pool) wakeable {
	// The queue is made on first use, since only a leader ever shuts it down.
	q := sync.OnceValue(func() queue { return newSharedQueue(name, p, d.Clock) })
	options := controller.Options{
		MaxConcurrentReconciles: p.workers,
		NewQueue:                func(string, workqueue.TypedRateLimiter[ctrl.Request]) queue { return q() },
	}
	wake := func(key client.ObjectKey, delay time.Duration) {
		q().AddAfter(ctrl.Request{NamespacedName: key}, delay)
	}
	return wakeable{ctrl.NewControllerManagedBy(mgr).Named(name).WithOptions(options), wake}
}

// periodically returns a task for the leader alone. It calls run after a first delay, and then once a period.
func (d deps) periodically(first, period time.Duration, run func(context.Context)) manager.RunnableFunc {
	return func(ctx context.Context) error {
		timer := d.Clock.NewTimer(first)
		defer timer.Stop()
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-timer.C():
				timer.Reset(period)
				run(ctx)
			}
		}
	}
}

// newSharedQueue returns a queue in which every delay, a retry's included, passes on the given clock.
func newSharedQueue(name string, p pool, c clock.WithTicker) queue {
	firstBackoff, longestBackoff := 20*time.Millisecond, cmp.Or(p.longestBackoff, 5*time.Second)
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](firstBackoff, longestBackoff)
	config := workqueue.TypedRateLimitingQueueConfig[ctrl.Request]{Name: name, Clock: c}
	inner := workqueue.NewTypedRateLimitingQueueWithConfig(backoff, config)
	p.share = cmp.Or(p.share, p.workers/2)
	return &sharedQueue{
		queue: inner, pool: p, busy: map[string]*namespaceShare{},
		shares: map[ctrl.Request]*namespaceShare{}, promised: sets.New[ctrl.Request](),
	}
}

// sharedQueue hands out only so many requests of one namespace at a time. It parks the others, which takes no time,
// so a request of another namespace gets a worker at once however long the backlog and however slow its work.
//
// A parked request counts as being worked on in the inner queue, which therefore never hands it out twice.
type sharedQueue struct {
	queue
	pool

	mu   sync.Mutex
	busy map[string]*namespaceShare
	// shares has the share of each request that has a place or is parked.
	shares map[ctrl.Request]*namespaceShare
	// promised holds the requests that were given the place of a finished one, and are back in the inner queue.
	promised sets.Set[ctrl.Request]
}

// namespaceShare has parked requests only while all of its places are taken.
type namespaceShare struct {
	namespace string
	taken     int
	// parked is in the order of service: the urgent requests, and then the others.
	parked []ctrl.Request
	urgent int
}

// Add queues a request. One that is parked already may have become urgent.
func (q *sharedQueue) Add(request ctrl.Request) {
	q.queue.Add(request)
	q.mu.Lock()
	defer q.mu.Unlock()
	if share := q.shares[request]; share != nil {
		q.expedite(share, request)
	}
}

// expedite moves a parked request that is urgent ahead of all that are not.
func (q *sharedQueue) expedite(share *namespaceShare, request ctrl.Request) {
	if len(share.parked) == 0 || q.isUrgent == nil || !q.isUrgent(request) {
		return
	}
	if at := slices.Index(share.parked, request); at >= share.urgent {
		share.parked = slices.Insert(slices.Delete(share.parked, at, at+1), share.urgent, request)
		share.urgent++
	}
}

// Get waits for a request whose namespace has a place free.
func (q *sharedQueue) Get() (ctrl.Request, bool) {
	for {
		request, shutdown := q.queue.Get()
		if shutdown || q.takePlace(request) {
			return request, shutdown
		}
	}
}

func (q *sharedQueue) takePlace(request ctrl.Request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.promised.Has(request) {
		q.promised.Delete(request)
		return true
	}
	namespace := request.Namespace
	if q.isSlow != nil && q.isSlow(request) {
		namespace = ""
	}
	share := q.busy[namespace]
	if share == nil {
		share = &namespaceShare{namespace: namespace}
		q.busy[namespace] = share
	}
	q.shares[request] = share
	if share.taken == q.share {
		share.parked = append(share.parked, request)
		q.expedite(share, request)
		return false
	}
	share.taken++
	return true
}

// Done passes the request's place to the first parked one of its namespace.
func (q *sharedQueue) Done(request ctrl.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.queue.Done(request)
	share := q.shares[request]
	delete(q.shares, request)
	if len(share.parked) == 0 {
		if share.taken--; share.taken == 0 {
			delete(q.busy, share.namespace)
		}
		return
	}
	next := share.parked[0]
	share.parked, share.urgent = share.parked[1:], max(share.urgent-1, 0)
	q.promised.Insert(next)
	q.queue.Add(next)
	q.queue.Done(next)
}

// idleRate is how many entities a second get upkeep that nobody is waiting for.
const idleRate = 20

// idlePacing spreads out upkeep that can wait, so that it leaves the API server to the busy entities.
type idlePacing struct {
	// As an event handler, it queues every change to a head at once. Only Create differs.
	handler.EnqueueRequestForObject
	clock clock.PassiveClock
	// Work that a former leader may have left half done has its own limiter, so it does not wait behind idle entities.
	// An urgency without a limiter does not wait at all.
	limiters map[upkeep.Urgency]*rate.Limiter
}

func newIdlePacing(c clock.PassiveClock) *idlePacing {
	return &idlePacing{clock: c, limiters: map[upkeep.Urgency]*rate.Limiter{
		upkeep.Idle: rate.NewLimiter(idleRate, idleRate), upkeep.Interrupted: rate.NewLimiter(idleRate, idleRate),
	}}
}

// turn reserves the next free moment for work of some urgency, and returns how long that is from now.
func (p *idlePacing) turn(urgency upkeep.Urgency) time.Duration {
	limiter, now := p.limiters[urgency], p.clock.Now()
	if limiter == nil {
		return 0
	}
	return limiter.ReserveN(now, 1).DelayFrom(now)
}

// Create has the heads that a new leader finds wait for their turn, except those that are busy,
// and those that are settled and so cost no request.
func (p *idlePacing) Create(_ context.Context, e event.CreateEvent, q queue) {
	var delay time.Duration
	if e.IsInInitialList {
		delay = p.turn(upkeep.UrgencyOf(e.Object.(v1alpha1.Head), p.clock.Now().Add(-upkeep.QuietPeriod)))
	}
	q.AddAfter(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(e.Object)}, delay)
}
