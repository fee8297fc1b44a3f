package storage

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"sync"
	"testing"

	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

func TestALargeLookupReadsSeveralKeysAtOnce(t *testing.T) {
	var names []int
	want := map[int]int{}
	for n := range 100 {
		if names = append(names, n); n%2 == 0 {
			want[n] = n * n
		}
	}
	// The first and the last key each wait for the other, so reading in turn would never end.
	var ends sync.WaitGroup
	ends.Add(2)
	got, err := lookUp(t.Context(), names, strconv.Itoa, func(_ context.Context, n int) (int, bool, error) {
		if n == 0 || n == 99 {
			ends.Done()
			ends.Wait()
		}
		return n * n, n%2 == 0, nil
	})
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAFailedLookupIsNotTakenForAbsence(t *testing.T) {
	got, err := lookUp(t.Context(), []int{1, 2, 3}, strconv.Itoa, func(_ context.Context, n int) (int, bool, error) {
		if n == 2 {
			return 0, false, journal.ErrSuperseded
		}
		return n, true, nil
	})
	if got != nil || !errors.Is(err, journal.ErrSuperseded) {
		t.Errorf("got %v, %v", got, err)
	}
}
