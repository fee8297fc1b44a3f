package controller

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
)

// fairQueue is a work queue in which namespaces take turns, and none can occupy every worker.
//
// The inner queue has at most share requests of a namespace, counting those that are being worked on. The others
// wait outside, and the next one enters at the back when one is done. With a share of 1, adding a1 a2 a3 b1 b2
// gives a1 b1 a2 b2 a3.
type fairQueue struct {
	workqueue.TypedInterface[ctrl.Request]
	share int

	mu       sync.Mutex
	backlogs map[string]*backlog
}

// backlog holds the names of one namespace's requests. A name that is added while it is inside waits as well,
// unless no worker has taken it yet.
type backlog struct {
	// inside is true for a name that a worker has taken.
	inside map[string]bool
	// waiting is in the order of arrival, and isWaiting has the same names.
	waiting   []string
	isWaiting sets.Set[string]
}

// newFairQueue returns a controller's queue, whose delays run on the given clock.
func newFairQueue(name string, share int, clock clock.WithTicker) workqueue.TypedRateLimitingInterface[ctrl.Request] {
	fair := &fairQueue{
		TypedInterface: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[ctrl.Request]{Name: name}),
		share:          share,
		backlogs:       map[string]*backlog{},
	}
	delaying := workqueue.TypedDelayingQueueConfig[ctrl.Request]{Name: name, Clock: clock, Queue: fair}
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](20*time.Millisecond, 5*time.Second),
		workqueue.TypedRateLimitingQueueConfig[ctrl.Request]{DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(delaying)},
	)
}

func (q *fairQueue) Add(request ctrl.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.backlogs[request.Namespace]
	if b == nil {
		b = &backlog{inside: map[string]bool{}, isWaiting: sets.New[string]()}
		q.backlogs[request.Namespace] = b
	}
	if taken, inside := b.inside[request.Name]; inside && !taken || b.isWaiting.Has(request.Name) {
		return
	}
	b.waiting = append(b.waiting, request.Name)
	b.isWaiting.Insert(request.Name)
	q.admit(request.Namespace, b)
}

func (q *fairQueue) Get() (request ctrl.Request, shutdown bool) {
	if request, shutdown = q.TypedInterface.Get(); !shutdown {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.backlogs[request.Namespace].inside[request.Name] = true
	}
	return request, shutdown
}

func (q *fairQueue) Done(request ctrl.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.TypedInterface.Done(request)
	b := q.backlogs[request.Namespace]
	delete(b.inside, request.Name)
	if q.admit(request.Namespace, b); len(b.inside) == 0 {
		delete(q.backlogs, request.Namespace)
	}
}

// admit fills a namespace's share of the inner queue.
func (q *fairQueue) admit(namespace string, b *backlog) {
	for len(b.inside) < q.share {
		at := slices.IndexFunc(b.waiting, func(name string) bool { return !b.inside[name] })
		if at < 0 {
			return
		}
		var request ctrl.Request
		request.Namespace, request.Name = namespace, b.waiting[at]
		b.waiting = slices.Delete(b.waiting, at, at+1)
		b.isWaiting.Delete(request.Name)
		b.inside[request.Name] = false
		q.TypedInterface.Add(request)
	}
}
