package webhook

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func wantAnswered(t *testing.T, want []bool, attempts ...*attempt) {
	t.Helper()
	var got []bool
	for _, a := range attempts {
		select {
		case <-a.turn:
			got = append(got, true)
		default:
			got = append(got, false)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("answered: %v, want %v", got, want)
	}
}

func TestARetriedWriteGoesBeforeAQuickerNewcomer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue contentionQueue
		first, slow, third := queue.join("first", "1"), queue.join("slow", "1"), queue.join("third", "1")
		quick := queue.join("quick", "2")
		wantAnswered(t, []bool{true, true, false, false}, first, slow, third, quick)

		retried := queue.join("slow", "2")
		wantAnswered(t, []bool{true, true, false}, retried, third, quick)
		queue.skip("third")
		wantAnswered(t, []bool{true}, quick)
	})
}

func TestNobodyWaitsLongForARetryThatNeverComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue contentionQueue
		queue.join("first", "1")
		queue.join("gone", "1")
		began := time.Now()
		queue.await(t.Context(), "next", "2")
		if waited := time.Since(began); waited != minReservation {
			t.Errorf("it waited %s", waited)
		}
	})
}

func TestAClaimTakesOnlyAFreeTurnAndHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue contentionQueue
		if !queue.claim("1") || queue.claim("1") {
			t.Fatal("version 1 must go to the first claim alone")
		}
		wantAnswered(t, []bool{true, true}, queue.join("next", "2"), queue.join("late", "2"))
		if queue.claim("3") {
			t.Error("a claim took the turn that was reserved for a retry")
		}
	})
}

func TestAWriteThatWasOvertakenGetsAHeadStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slowness = 300 * time.Millisecond
		var queue contentionQueue
		queue.join("large", "1")
		queue.join("small", "1")
		time.Sleep(slowness)
		retried, next := queue.join("large", "2"), queue.join("next", "2")
		time.Sleep(slowness - time.Millisecond)
		wantAnswered(t, []bool{true, false}, retried, next)

		// A write on a later version shows that the large one is stored.
		queue.join("later", "3")
		wantAnswered(t, []bool{true}, next)
	})
}
