package views

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// spendBudget refuses each booking of at least so many bytes, and counts the refusals of the View live.
func (c *controllers) spendBudget(reason v1alpha1.Reason, least int) *atomic.Int64 {
	var all, live atomic.Int64
	c.book.Store(new(func(name string, bytes int) error {
		if bytes < least {
			return nil
		}
		if name == "live" {
			live.Add(1)
		}
		return refusal.New(reason, "", "the budget is spent, by %d bytes", all.Add(1))
	}))
	return &live
}

func TestEachCaptureIsBookedWithTheSizeOfItsView(t *testing.T) {
	c := newControllers(t)
	s := c.site()
	var booked atomic.Int64
	c.book.Store(new(func(_ string, bytes int) error {
		booked.Add(int64(bytes))
		return nil
	}))
	c.start()
	s.createView("live", v1alpha1.ViewLive)
	size := int64(len(jsonOf(t, s.await("live", "Captured", "secret", "plain"))))
	// The API server adds a few hundred bytes of managedFields.
	if got := booked.Load(); got > size || got < size-700 {
		t.Errorf("%d bytes were booked for a View of %d", got, size)
	}
}

func TestAViewOutOfBudgetKeepsItsEntriesButNoDeletedText(t *testing.T) {
	testenv.Slow(t)
	for reason, least := range map[v1alpha1.Reason]int{v1alpha1.ReasonBusy: 0, v1alpha1.ReasonTooLarge: 1} {
		t.Run(string(reason), func(t *testing.T) {
			c := newControllers(t)
			s := c.site()
			slow := s.slowSource()
			c.start()
			s.createView("live", v1alpha1.ViewLive, slow)
			s.createView("once", v1alpha1.ViewOnce)
			before := s.await("live", "Captured", "secret", "plain")
			s.await("once", "Captured", "secret", "plain")

			var captures atomic.Int64
			c.before.Store(new(func(r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/configmaps/slow") {
					captures.Add(1)
				}
			}))
			refused := c.spendBudget(reason, least)
			s.createView("new", v1alpha1.ViewLive)
			cause := string(reason) + ": the budget is spent"
			waiting := s.await("new", cause)
			s.remember("secret", "plain", "more")
			s.awaitCount("refusals", refused, 2)
			for _, v := range []*v1alpha1.View{before, waiting} {
				if now := s.view(v.Name); now.ResourceVersion != v.ResourceVersion {
					t.Errorf("a View was written while it waited: %+v", now.Status)
				}
			}
			if got := captures.Load(); got > (refused.Load()+1)*int64(least) {
				t.Errorf("%d captures were made for %d refusals", got, refused.Load())
			}

			s.remember("plain", "more")
			s.await("once", v1alpha1.ReasonErased, "", "plain")
			s.await("live", cause)
			c.book.Store(nil)
			s.await("live", "Captured", "plain", "more")
			s.await("new", "Captured", "plain", "more")
		})
	}
}

func TestARestoredCaptureThatWaitsForTheBudgetIsErasedToo(t *testing.T) {
	c := newControllers(t)
	s := c.site()
	c.start()
	s.createView("once", v1alpha1.ViewOnce)
	dump := s.await("once", "Captured", "secret", "plain")
	s.Run("delete", "view/once")
	c.spendBudget(v1alpha1.ReasonBusy, 0)
	dump.ResourceVersion = ""
	must(t, env.Client.Create(t.Context(), dump))
	s.await("once", "Busy: the budget is spent")

	// A client that does not know the field drops it in an update.
	s.Run("patch", "view", "once", "--type=merge", `-p={"restored":null}`)
	s.remember("plain", "more")
	testenv.Eventually(t, func() error {
		if stored := jsonOf(t, s.view("once")); strings.Contains(stored, `"content":"secret"`) {
			return fmt.Errorf("the View is %s", stored)
		}
		return nil
	})
	c.book.Store(nil)
	s.await("once", v1alpha1.ReasonErased, "", "plain")
}
