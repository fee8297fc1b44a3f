package queue

import (
	"context"
	"sync"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const (
	// shortestSlice is how long a job works between two pauses. Most jobs end before their first.
	shortestSlice = 20 * time.Millisecond
	// longestSlice bounds what one slice counts as, since a longer one was mostly spent waiting for something.
	longestSlice = 250 * time.Millisecond
)

// Turn is a running job's part in a Queue. Only Pace is safe for concurrent use. A nil Turn has no limits.
type Turn struct {
	queue  *Queue
	tenant *tenant
	bytes  int64

	// pacing guards paced, which is when the job's current slice began.
	pacing sync.Mutex
	paced  time.Time
}

// Leave gives back the job's place and its memory.
func (t *Turn) Leave() {
	if t == nil {
		return
	}
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	t.add(-t.bytes)
	t.tenant.running, q.running = t.tenant.running-1, q.running-1
	q.forgetIfIdle(t.tenant)
	q.admit()
}

// Hold takes more bytes of the shared memory. It answers Busy if others have them, and TooLarge if the job would
// not fit even alone. It never waits, because jobs that each held a part could then wait for each other for ever.
func (t *Turn) Hold(bytes int64) error {
	if t == nil || bytes <= 0 {
		return nil
	}
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if most := q.limits.Bytes / 2; t.bytes+bytes > most {
		return refusal.New(v1alpha1.ReasonTooLarge, "", "reading this takes more than the %d bytes of memory that the "+
			"manager gives a namespace; use fewer sources, search for rarer words, or capture the View from Go", most)
	}
	// Afterwards the namespace must have no more than is still free.
	if t.tenant.bytes+bytes > q.limits.Bytes-q.bytes-bytes {
		return q.busy(t.tenant, "they hold the memory that this one needs")
	}
	t.add(bytes)
	return nil
}

// Held is how many bytes the job holds.
func (t *Turn) Held() int64 {
	if t == nil {
		return 0
	}
	return t.bytes
}

// ReleaseTo gives back what the job holds above bytes.
func (t *Turn) ReleaseTo(bytes int64) {
	if t == nil {
		return
	}
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.add(min(bytes-t.bytes, 0))
}

func (t *Turn) add(bytes int64) {
	t.bytes += bytes
	t.tenant.bytes += bytes
	t.queue.bytes += bytes
}

// Waited tells the Turn that the job has just spent some time waiting, which is not work.
func (t *Turn) Waited(span time.Duration) {
	if t == nil {
		return
	}
	t.pacing.Lock()
	defer t.pacing.Unlock()
	t.paced = t.paced.Add(span)
}

// Pace is for a job to call between small steps. It fails once the context has ended, and it pauses while the
// running jobs together work more than their processors allow: three jobs on one processor each pause for two
// thirds of the time. A slice is counted after it has run, so a job that waits for I/O has reserved nothing.
func (t *Turn) Pace(ctx context.Context) error {
	if t == nil || t.queue.work == nil {
		return ctx.Err()
	}
	t.pacing.Lock()
	defer t.pacing.Unlock()
	now := time.Now()
	worked := now.Sub(t.paced)
	if worked < shortestSlice {
		return ctx.Err()
	}
	pause := t.queue.work.ReserveN(now, int(min(worked, longestSlice))).DelayFrom(now)
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	t.paced = time.Now()
	return ctx.Err()
}
