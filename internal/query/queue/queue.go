// Package queue shares a process fairly among the jobs of many namespaces. A job calls Queue.Enter, which waits until
// it may run and returns its Turn. It takes memory with Turn.Hold, calls Turn.Pace as it works, and ends with Leave.
//
// One rule divides the places to run, the places to wait and the memory: a namespace may take more only while it has
// less than is still free. Of six places to run, the first namespace gets three, the second two and the third one.
// So no namespace has more than half of anything, and nobody needs to know how many namespaces there are.
package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// ErrFull is wrapped in the refusal of a job that found no place to wait.
var ErrFull = errors.New("the queue is full")

// Limits are for all namespaces together.
type Limits struct {
	// Running and Waiting are numbers of jobs.
	Running, Waiting int
	// Patience is how long a job waits before it is refused.
	Patience time.Duration
	// Bytes bounds what the running jobs hold.
	Bytes int64
	// Processors, unless it is 0, is how many processors the jobs that call Pace keep busy on average.
	Processors int
}

// Queue lets namespaces take turns. It is safe for concurrent use. A nil Queue lets every job run at once.
type Queue struct {
	// jobs is what refusals call the jobs.
	jobs   string
	limits Limits
	// work hands out processor time: one token is one nanosecond of one processor.
	work *rate.Limiter

	mu               sync.Mutex
	running, waiting int
	bytes            int64
	// tenants has the namespaces with a running or waiting job.
	tenants map[string]*tenant
	// line has those with a waiting job, in the order in which they are served.
	line []*tenant
}

type tenant struct {
	namespace string
	running   int
	bytes     int64
	// waiting has a channel for each job, oldest first, which is closed when the job may run.
	waiting []chan struct{}
}

// New returns an empty Queue for jobs of a kind, named in the plural.
func New(jobs string, limits Limits) *Queue {
	q := &Queue{jobs: jobs, limits: limits, tenants: map[string]*tenant{}}
	if limits.Processors > 0 {
		q.work = rate.NewLimiter(rate.Limit(limits.Processors)*rate.Limit(time.Second), int(longestSlice))
	}
	return q
}

// Enter waits until a job of the namespace may run. It answers Busy at once if the namespace has used up its
// places to wait, or else when the job has waited for Limits.Patience. The caller must Leave its Turn.
func (q *Queue) Enter(ctx context.Context, namespace string) (*Turn, error) {
	if q == nil {
		return nil, nil
	}
	t, admitted, err := q.join(namespace)
	if err != nil {
		return nil, err
	}
	select {
	case <-admitted:
	case <-time.After(q.limits.Patience):
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	// The job may have been admitted just as it gave up, so the list decides and not the select.
	if !slices.Contains(t.waiting, admitted) {
		return &Turn{queue: q, tenant: t, paced: time.Now()}, nil
	}
	q.withdraw(t, admitted)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return nil, q.busy(t, "this one has waited "+q.limits.Patience.String()+" for its turn")
}

// join adds a waiting job, and returns the channel that is closed when it may run, which can be at once.
func (q *Queue) join(namespace string) (*tenant, chan struct{}, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.tenants[namespace]
	if t == nil {
		t = &tenant{namespace: namespace}
	}
	if !q.mayRun(t) && len(t.waiting) >= q.limits.Waiting-q.waiting {
		return nil, nil, fmt.Errorf("%w: %w", ErrFull, q.busy(t, "no more may wait"))
	}
	if len(t.waiting) == 0 {
		q.line = append(q.line, t)
	}
	admitted := make(chan struct{})
	q.tenants[namespace] = t
	t.waiting = append(t.waiting, admitted)
	q.waiting++
	q.admit()
	return t, admitted, nil
}

func (q *Queue) mayRun(t *tenant) bool { return t.running < q.limits.Running-q.running }

// admit starts waiting jobs while there is room. A namespace that was served goes to the end of the line.
func (q *Queue) admit() {
	for {
		at := slices.IndexFunc(q.line, q.mayRun)
		if at < 0 {
			return
		}
		t := q.line[at]
		t.running, q.running = t.running+1, q.running+1
		q.line = append(slices.Delete(q.line, at, at+1), t)
		close(t.waiting[0])
		q.withdraw(t, t.waiting[0])
	}
}

// withdraw ends a job's wait.
func (q *Queue) withdraw(t *tenant, job chan struct{}) {
	t.waiting = slices.DeleteFunc(t.waiting, func(c chan struct{}) bool { return c == job })
	q.waiting--
	if len(t.waiting) == 0 {
		q.line = slices.DeleteFunc(q.line, func(other *tenant) bool { return other == t })
	}
	q.forgetIfIdle(t)
}

func (q *Queue) forgetIfIdle(t *tenant) {
	if t.running == 0 && len(t.waiting) == 0 {
		delete(q.tenants, t.namespace)
	}
}

func (q *Queue) busy(t *tenant, cause string) error {
	return refusal.New(v1alpha1.ReasonBusy, "", "the manager is busy with %s, and %s: "+
		"the namespace %q has %d running and %d waiting; try again, or ask for fewer at once",
		q.jobs, cause, t.namespace, t.running, len(t.waiting))
}
