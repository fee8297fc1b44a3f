package controller

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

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
