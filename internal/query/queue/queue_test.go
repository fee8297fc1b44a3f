package queue_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/query/queue"
)

// These tests run on synctest's clock, on which a sleep takes no real time.

func enter(t *testing.T, q *queue.Queue, namespace string) *queue.Turn {
	t.Helper()
	turn, err := q.Enter(t.Context(), namespace)
	if err != nil {
		t.Fatal(err)
	}
	return turn
}

func TestOneNamespaceGetsHalfOfThePlacesAndThenBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New("jobs", queue.Limits{Running: 4, Waiting: 10, Patience: time.Second})
		enter(t, q, "loud")
		enter(t, q, "loud")
		began, refusedAfter := time.Now(), make(chan time.Duration, 20)
		for range cap(refusedAfter) {
			go func() {
				if _, err := q.Enter(t.Context(), "loud"); !refusal.Is(err, v1alpha1.ReasonBusy) {
					t.Errorf("got %v", err)
				}
				refusedAfter <- time.Since(began)
			}()
		}
		synctest.Wait()
		if enter(t, q, "quiet"); time.Since(began) > 0 {
			t.Error("another namespace had to wait")
		}
		counts := map[time.Duration]int{}
		for range cap(refusedAfter) {
			counts[<-refusedAfter]++
		}
		if counts[0] != 15 || counts[time.Second] != 5 {
			t.Errorf("the refusals came after %v; want 15 at once, and 5 after the patience", counts)
		}
	})
}

func TestNamespacesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New("jobs", queue.Limits{Running: 1, Waiting: 100, Patience: time.Minute})
		first, served := enter(t, q, "a"), ""
		var jobs sync.WaitGroup
		for namespace := range strings.SplitSeq("aaaabbc", "") {
			jobs.Go(func() {
				defer enter(t, q, namespace).Leave()
				served += namespace
			})
			synctest.Wait()
		}
		first.Leave()
		if jobs.Wait(); served != "abcabaa" {
			t.Errorf("they were served in the order %s", served)
		}
	})
}

func TestAJobThatGivesUpLeavesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New("jobs", queue.Limits{Running: 1, Waiting: 1, Patience: time.Minute})
		first := enter(t, q, "a")
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if _, err := q.Enter(ctx, "b"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
			cancel()
		}
		first.Leave()
		enter(t, q, "c")
	})
}

func TestJobsShareOneMemoryBudget(t *testing.T) {
	q := queue.New("jobs", queue.Limits{Running: 10, Patience: time.Minute, Bytes: 100})
	one, two, other := enter(t, q, "a"), enter(t, q, "a"), enter(t, q, "b")
	if err := one.Hold(51); !refusal.Is(err, v1alpha1.ReasonTooLarge) {
		t.Errorf("more than half: got %v", err)
	}
	if err := errors.Join(one.Hold(30), one.Hold(20)); err != nil {
		t.Fatal(err)
	}
	if err := two.Hold(1); !refusal.Is(err, v1alpha1.ReasonBusy) {
		t.Errorf("more than half in one namespace: got %v", err)
	}
	if err := other.Hold(25); err != nil {
		t.Errorf("in another namespace: %v", err)
	}
	other.ReleaseTo(0)
	one.Leave()
	if err := two.Hold(50); err != nil {
		t.Errorf("after the others gave theirs back: %v", err)
	}
}

func TestJobsTogetherKeepOnlyTheirProcessorsBusy(t *testing.T) {
	for jobs, want := range map[int]time.Duration{1: 10 * time.Second, 2: 10 * time.Second, 6: 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			q := queue.New("jobs", queue.Limits{Running: 100, Patience: time.Minute, Processors: 2})
			began := time.Now()
			var running sync.WaitGroup
			for range jobs {
				turn := enter(t, q, "a")
				running.Go(func() {
					for range 2000 {
						time.Sleep(5 * time.Millisecond) // stands for work
						if err := turn.Pace(t.Context()); err != nil {
							t.Error(err)
						}
					}
				})
			}
			if running.Wait(); (time.Since(began) - want).Abs() > want/50 {
				t.Errorf("%d jobs of 10 s took %s on two processors, want %s", jobs, time.Since(began), want)
			}
		})
	}
}
