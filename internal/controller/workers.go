package controller

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// shortBackoff is the longest pause between retries where writers may be waiting for one.
const shortBackoff = 5 * time.Second

// sharedWorkers is how a controller runs: one namespace gets half of its workers at most.
// Within a namespace, requests for which isUrgent holds go first. It may be nil.
func (b base) sharedWorkers(count int, longestBackoff time.Duration, isUrgent func(reconcile.Request) bool) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: count,
		NewQueue: func(name string, _ workqueue.TypedRateLimiter[reconcile.Request]) queue {
			return b.newSharedQueue(name, count/2, longestBackoff, isUrgent)
		},
	}
}

// newSharedQueue returns a queue in which every delay, a retry's included, passes on the injected clock.
func (b base) newSharedQueue(name string, share int, longestBackoff time.Duration, isUrgent func(reconcile.Request) bool) queue {
	const firstBackoff = 20 * time.Millisecond
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstBackoff, longestBackoff)
	config := workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name, Clock: b.Clock}
	return &sharedQueue{
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(backoff, config),
		share: share, isUrgent: isUrgent, busy: map[string]*namespaceShare{}, promised: sets.New[reconcile.Request](),
	}
}

// sharedQueue hands out only so many requests of one namespace at a time. It parks the others, which takes no time,
// so a request of another namespace gets a worker at once however long the backlog and however slow its work.
//
// A parked request counts as being worked on in the inner queue, which therefore never hands it out twice.
type sharedQueue struct {
	queue
	share    int
	isUrgent func(reconcile.Request) bool

	mu   sync.Mutex
	busy map[string]*namespaceShare
	// promised holds the requests that are back in the inner queue with the place of one that has finished.
	promised sets.Set[reconcile.Request]
}

// namespaceShare has parked requests only while all of its places are taken.
type namespaceShare struct {
	taken int
	// parked is in the order of service: the urgent requests, and then the others.
	parked []reconcile.Request
	urgent int
}

// Add queues a request. One that is parked already may have become urgent.
func (q *sharedQueue) Add(request reconcile.Request) {
	q.queue.Add(request)
	q.mu.Lock()
	defer q.mu.Unlock()
	if share := q.busy[request.Namespace]; share != nil {
		q.expedite(share, request)
	}
}

// expedite moves a parked request that is urgent ahead of all that are not.
func (q *sharedQueue) expedite(share *namespaceShare, request reconcile.Request) {
	if len(share.parked) == 0 || q.isUrgent == nil || !q.isUrgent(request) {
		return
	}
	if at := slices.Index(share.parked, request); at >= share.urgent {
		share.parked = slices.Insert(slices.Delete(share.parked, at, at+1), share.urgent, request)
		share.urgent++
	}
}

// Get waits for a request whose namespace has a place free.
func (q *sharedQueue) Get() (reconcile.Request, bool) {
	for {
		request, shutdown := q.queue.Get()
		if shutdown || q.takePlace(request) {
			return request, shutdown
		}
	}
}

func (q *sharedQueue) takePlace(request reconcile.Request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.promised.Has(request) {
		q.promised.Delete(request)
		return true
	}
	share := q.busy[request.Namespace]
	if share == nil {
		share = &namespaceShare{}
		q.busy[request.Namespace] = share
	}
	if share.taken == q.share {
		share.parked = append(share.parked, request)
		q.expedite(share, request)
		return false
	}
	share.taken++
	return true
}

// Done passes the request's place to the first parked one of its namespace.
func (q *sharedQueue) Done(request reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.queue.Done(request)
	share := q.busy[request.Namespace]
	if len(share.parked) == 0 {
		if share.taken--; share.taken == 0 {
			delete(q.busy, request.Namespace)
		}
		return
	}
	next := share.parked[0]
	share.parked, share.urgent = share.parked[1:], max(share.urgent-1, 0)
	q.promised.Insert(next)
	q.queue.Add(next)
	q.queue.Done(next)
}
