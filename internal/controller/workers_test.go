package controller

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

func TestABacklogInOneNamespaceLeavesWorkersForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var urgent reconcile.Request
		isUrgent := func(request reconcile.Request) bool { return request == urgent }
		q := newSharedQueue("", pool{workers: 4, longestBackoff: time.Second, isUrgent: isUrgent}, clock.RealClock{})
		defer q.ShutDown()
		request := func(namespace string, i int) reconcile.Request {
			return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: fmt.Sprint(i)}}
		}
		// If nothing is ready, Get blocks and synctest fails the test.
		next := func(want reconcile.Request) {
			t.Helper()
			if got, _ := q.Get(); got != want {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		for i := range 5 {
			q.Add(request("crowded", i))
		}
		q.Add(request("other", 0))
		next(request("crowded", 0))
		next(request("crowded", 1))
		next(request("other", 0))

		// A parked request that becomes urgent goes first. One that is always due takes its turn behind the rest.
		urgent = request("crowded", 4)
		q.Add(urgent)
		q.Add(request("crowded", 0))
		q.Done(request("crowded", 0))
		for _, i := range []int{4, 2, 3, 0} {
			next(request("crowded", i))
			q.Done(request("crowded", i))
		}
	})
}

func TestIdleEntitiesAreSpreadOutAndHoldUpNoOthers(t *testing.T) {
	pacing := newIdlePacing(clocktesting.NewFakeClock(time.Now()))
	var last time.Duration
	for range 3000 {
		last = pacing.turn(upkeep.Idle)
	}
	if last < 2*time.Minute || last > 3*time.Minute {
		t.Errorf("the last of 3,000 idle entities waits for %s", last)
	}
	if busy, interrupted := pacing.turn(upkeep.Busy), pacing.turn(upkeep.Interrupted); busy+interrupted > 0 {
		t.Errorf("a busy entity waits for %s, and an interrupted one for %s", busy, interrupted)
	}
}
