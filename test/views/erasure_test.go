package views

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const withdrawn = "Busy: The entries were withdrawn"

// slowSource creates the ConfigMap whose reads holdUpCaptures stops.
func (s site) slowSource() v1alpha1.ViewSource {
	s.Run("create", "configmap", "slow")
	return v1alpha1.ViewSource{Name: "slow", ConfigMap: &v1alpha1.SourceReference{Name: "slow"}}
}

// holdUpCaptures stops each capture of a View with the slow source, just after it has opened alice.
func (c *controllers) holdUpCaptures() (stuck *atomic.Int64, release func()) {
	stuck, released := new(atomic.Int64), make(chan struct{})
	c.before.Store(new(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/configmaps/slow") {
			stuck.Add(1)
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
	}))
	return stuck, func() { close(released) }
}

func TestStuckCapturesHoldUpNeitherAnotherNamespaceNorErasure(t *testing.T) {
	testenv.Slow(t)
	c := newControllers(t)
	c.clock.speed = 1
	hostile, other := c.site(), c.site()
	slow := hostile.slowSource()
	c.start()
	const views = 20
	for i := range views {
		hostile.createView(fmt.Sprint("live-", i), v1alpha1.ViewLive, slow)
	}
	hostile.createView("once", v1alpha1.ViewOnce, slow)
	other.createView("live", v1alpha1.ViewLive)
	for i := range views {
		hostile.await(fmt.Sprint("live-", i), "Captured", "secret", "plain")
	}
	hostile.await("once", "Captured", "secret", "plain")

	stuck, release := c.holdUpCaptures()
	hostile.remember("secret", "plain", "new")
	hostile.awaitCount("stuck captures", stuck, 4)
	hostile.remember("plain", "new")
	other.remember("plain")
	deleted := time.Now()
	other.await("live", "Captured", "plain")
	hostile.await("once", v1alpha1.ReasonErased, "", "plain")
	for i := range views {
		v := hostile.await(fmt.Sprint("live-", i), withdrawn)
		if !meta.IsStatusConditionTrue(v.Status.Conditions, v1alpha1.ConditionReconciling) {
			t.Errorf("a withdrawn View has the conditions %v", v.Status.Conditions)
		}
	}
	t.Logf("the text had left every View after %s", time.Since(deleted))

	release()
	for i := range views {
		hostile.await(fmt.Sprint("live-", i), "Captured", "plain", "new")
	}
}

func TestANewLeaderErasesWhileItsCapturesAreStuck(t *testing.T) {
	c := newControllers(t)
	s := c.site()
	slow := s.slowSource()
	c.start()
	s.createView("live", v1alpha1.ViewLive, slow)
	s.createView("once", v1alpha1.ViewOnce, slow)
	s.createView("edited", v1alpha1.ViewOnce, slow)
	for _, name := range []string{"live", "once", "edited"} {
		s.await(name, "Captured", "secret", "plain")
	}

	c.stop()
	s.remember("plain")
	// The entries of this View are now from a source that its spec does not name.
	s.Run("patch", "view", "edited", "--type=json", `-p=[{"op":"remove","path":"/spec/sources/0"}]`)
	c.holdUpCaptures()
	c.start()
	s.await("once", v1alpha1.ReasonErased, "", "plain")
	s.await("live", withdrawn)
	s.await("edited", withdrawn)
}

func TestACaptureThatBeganBeforeADeleteDoesNotKeepItsText(t *testing.T) {
	c := newControllers(t)
	c.clock.speed = 1
	s := c.site()
	slow := s.slowSource()
	stuck, release := c.holdUpCaptures()
	c.start()
	s.createView("once", v1alpha1.ViewOnce, slow)
	s.awaitCount("stuck captures", stuck, 1)
	s.remember("plain")
	release()

	// The View ends with the entry erased, or without it if the capture was slow enough to be made again.
	testenv.Eventually(t, func() error {
		if status := s.view("once").Status; status.Basis == nil || strings.Contains(jsonOf(t, status), `"content":"secret"`) {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
}

func TestAnOrdinaryWriteCostsErasureNothing(t *testing.T) {
	c := newControllers(t)
	c.clock.speed = 1
	s := c.site()
	var liveReads, onceReads, liveWrites atomic.Int64
	c.before.Store(new(func(r *http.Request) {
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/views/live"):
			liveReads.Add(1)
		case strings.HasSuffix(path, "/views/once"):
			onceReads.Add(1)
		case strings.HasSuffix(path, "/views/live/status"):
			liveWrites.Add(1)
		}
	}))
	c.start()
	s.createView("live", v1alpha1.ViewLive)
	s.createView("once", v1alpha1.ViewOnce)
	s.await("live", "Captured", "secret", "plain")
	s.await("once", "Captured", "secret", "plain")
	liveReads.Store(0)
	onceReads.Store(0)
	liveWrites.Store(0)

	const writes = 8
	contents := []string{"secret", "plain"}
	for i := range writes {
		contents = append(contents, fmt.Sprint("item-", i))
		s.remember(contents...)
		s.await("live", "Captured", contents...)
	}
	// The check that follows a View's creation may come late.
	if live, once := liveReads.Load(), onceReads.Load(); live > writes+2 || once > 2 {
		t.Errorf("%d writes caused %d reads of the Live View and %d of the Once View", writes, live, once)
	}

	s.remember(contents[1:]...)
	s.await("live", "Captured", contents[1:]...)
	if got := liveWrites.Load(); got != writes+1 {
		t.Errorf("%d commits caused %d writes of the Live View", writes+1, got)
	}
}

func TestARestoredCaptureIsErasedIfItsSourceNeverArrives(t *testing.T) {
	c := newControllers(t)
	s := c.site()
	c.start()
	s.createView("once", v1alpha1.ViewOnce)
	dump := s.await("once", "Captured", "secret", "plain")
	s.Run("delete", "view/once", "memories/alice")
	dump.ResourceVersion = ""
	must(t, env.Client.Create(t.Context(), dump))
	s.await("once", "Restoring", "secret", "plain")

	c.stop()
	c.clock.ahead = 25 * time.Hour
	c.start()
	s.await("once", v1alpha1.ReasonErased, "", "")
}
