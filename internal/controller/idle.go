package controller

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

const (
	// quietPeriod is how long an entity goes without a commit before it is folded and marked as settled.
	// Both move its resourceVersion, which a writer may be holding.
	quietPeriod = time.Minute
	// idleRate is how many entities a second get upkeep that nobody is waiting for.
	idleRate = 20
)

// idlePacing spreads out upkeep that can wait, so that it leaves the API server to the busy entities.
type idlePacing struct {
	clock clock.PassiveClock
	// What a former leader may have left half done does not wait behind what is merely idle.
	idle, interrupted *rate.Limiter
}

func newIdlePacing(c clock.PassiveClock) *idlePacing {
	return &idlePacing{clock: c, idle: rate.NewLimiter(idleRate, idleRate), interrupted: rate.NewLimiter(idleRate, idleRate)}
}

// turn reserves the next free moment for work of some urgency, and returns how long that is from now.
func (p *idlePacing) turn(urgency upkeep.Urgency) time.Duration {
	limiter, now := p.idle, p.clock.Now()
	switch urgency {
	case upkeep.Busy, upkeep.Marked:
		return 0
	case upkeep.Interrupted:
		limiter = p.interrupted
	case upkeep.Idle:
	}
	return limiter.ReserveN(now, 1).DelayFrom(now)
}

// busyFirst queues every change to a head at once. The heads that a new leader finds wait for their turn,
// except those that are busy, and those that are settled and so cost no request.
func (p *idlePacing) busyFirst() handler.EventHandler {
	request := func(head client.Object) reconcile.Request {
		return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(head)}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) {
			var delay time.Duration
			if e.IsInInitialList {
				delay = p.turn(upkeep.UrgencyOf(e.Object.(v1alpha1.Head), p.clock.Now().Add(-quietPeriod)))
			}
			q.AddAfter(request(e.Object), delay)
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { q.Add(request(e.ObjectNew)) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { q.Add(request(e.Object)) },
	}
}

// quietTimer tells when an entity has gone quiet.
type quietTimer struct {
	// These are as last seen. A commit that only stores a receipt moves lastCommit and no sequence.
	sequence     int64
	lastCommit   time.Time
	historyLimit int

	ends    time.Time
	hasTurn bool
}

// remaining is how much longer head must stay as it is: the quiet period, and then the wait for its turn.
// A fold does not start it again.
func (t *quietTimer) remaining(head v1alpha1.Head, pacing *idlePacing) time.Duration {
	state, now := head.GetState(), pacing.clock.Now()
	lastCommit, limit := upkeep.LastCommit(state), records.Limit(head.GetSettings())
	committed := state.Sequence != t.sequence || !lastCommit.IsZero() && !lastCommit.Equal(t.lastCommit)
	if t.ends.IsZero() || committed || limit != t.historyLimit {
		*t = quietTimer{sequence: state.Sequence, lastCommit: lastCommit, historyLimit: limit, ends: now.Add(quietPeriod)}
	}
	if !t.hasTurn && !now.Before(t.ends) {
		t.ends, t.hasTurn = now.Add(pacing.turn(upkeep.Idle)), true
	}
	return max(t.ends.Sub(now), 0)
}
