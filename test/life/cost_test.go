package life

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// windowCost captures the last 20 messages in new clients, and returns the most requests and the median time.
func (s site) windowCost(name, wantFirst string) (requests int64, median time.Duration) {
	s.Helper()
	spec := v1alpha1.ViewSpec{
		Budget:  &v1alpha1.Budget{Tokens: 8000},
		Sources: []v1alpha1.ViewSource{{Name: "s", Transcript: &v1alpha1.SourceReference{Name: name}, Select: &v1alpha1.Select{Last: new(int32(20))}}},
	}
	var times []time.Duration
	for range 11 {
		var sent atomic.Int64
		config := rest.CopyConfig(env.Config())
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				sent.Add(1)
				return next.RoundTrip(r)
			})
		})
		c, err := client.New(config)
		must(s.T, err)
		start := time.Now()
		window, err := c.Capture(s.Context(), s.namespace, spec)
		if must(s.T, err); len(window.Entries) != 20 || window.Entries[0].Key != wantFirst {
			s.Fatalf("the window of %s is %+v", name, window.Entries)
		}
		requests, times = max(requests, sent.Load()), append(times, time.Since(start))
	}
	slices.Sort(times)
	return requests, times[len(times)/2]
}

func TestAWindowCostsNoMoreAfter50000RetractedMessages(t *testing.T) {
	testenv.Slow(t)
	startManager(t)
	s := newSite(t)
	chat := s.transcript("chat")
	appendMany := func(count int) {
		must(t, errorOf(chat.Append(t.Context(), slices.Repeat([]client.Message{saying("Is the kettle on?")}, count))))
	}
	appendMany(1000)
	env.Fold(t, v1alpha1.KindTranscript, s.namespace, "chat")
	short, shortTook := s.windowCost("chat", "980")
	for range 20 {
		appendMany(2500)
	}
	env.Fold(t, v1alpha1.KindTranscript, s.namespace, "chat")
	long, longTook := s.windowCost("chat", "50980")
	must(t, errorOf(chat.Retract(t.Context(), 1000)))
	appendMany(10)
	env.Fold(t, v1alpha1.KindTranscript, s.namespace, "chat")
	after, afterTook := s.windowCost("chat", "990")
	t.Logf("of 1,000 messages: %d requests, %s; of 51,000: %d, %s; across 50,000 retracted: %d, %s", short, shortTook, long, longTook, after, afterTook)
	// The messages on either side of the gap may lie in two Pages.
	if after > long+1 {
		t.Error("the window costs more")
	}
}

func TestLongATenthOf100000ItemsExpireWithinAMinuteWhileWritesGoOn(t *testing.T) {
	testenv.Long(t)
	const count, batch = 100_000, 1000
	manager, s := startManager(t), newSite(t)
	m, due := s.memories("alice"), time.Now().Add(200*time.Second)
	for first := 0; first < count; first += batch {
		var changes []client.Change[any]
		for i := first; i < first+batch; i++ {
			change := putting(fmt.Sprint(i), filler) // keys scatter the items over all Pages
			if i%10 == 0 {
				change.Value.Content, change.TTL = marker+filler, new(time.Until(due))
			}
			changes = append(changes, change)
		}
		must(t, errorOf(m.Apply(t.Context(), changes)))
	}
	t.Logf("stored %s before they are due", time.Until(due))
	time.Sleep(time.Until(due))

	writing, stop := context.WithCancel(t.Context())
	defer stop()
	var writer errgroup.Group
	var writes []time.Duration
	writer.Go(func() error {
		for ; writing.Err() == nil; time.Sleep(100 * time.Millisecond) {
			start := time.Now()
			if _, err := m.Apply(t.Context(), []client.Change[any]{putting(fmt.Sprint(1+10*len(writes)), "changed")}); err != nil {
				return err
			}
			writes = append(writes, time.Since(start))
		}
		return nil
	})
	testenv.Within(t, time.Minute, func() error {
		size, err := m.Size(t.Context())
		if must(t, err); size.Count != count-count/10 {
			return fmt.Errorf("there are %d items", size.Count)
		}
		return nil
	})
	deleted := time.Since(due)
	var erased time.Duration
	testenv.Within(t, time.Minute-time.Since(due), func() error {
		// Listing all the objects again and again would take much of the API server's time.
		if erased = time.Since(due); !strings.Contains(manager.Output(), "Erased deleted text") {
			return errors.New("the manager has not erased anything")
		}
		return s.checkGone()
	})
	stop()
	must(t, writer.Wait())
	slices.Sort(writes)
	t.Logf("deleted after %s and in no object after %s; %d writes, with a median of %s and the slowest %s",
		deleted, erased, len(writes), writes[len(writes)/2], writes[len(writes)-1])
	must(t, errorOf(m.Verify(t.Context())))
}
