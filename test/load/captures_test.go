package load

import (
	"sync"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// The specs of Views over a Memories named wide, which has 1,000 items of 50 KB.
var (
	matchingNothing = selecting("wide", 1, v1alpha1.Select{Where: "self.content == 'nothing'"})
	manySearches    = budgeted(selecting("wide", 32, v1alpha1.Select{Search: searching("valve", 1000)}), 50_000)
)

// searchingAll is the spec of a View over a Memories named many, which has small items.
var searchingAll = selecting("many", 1, v1alpha1.Select{Last: new(int32(2_000_000)), Search: searching("valve", 10)})

func searching(query string, limit int32) *v1alpha1.SelectSearch {
	return &v1alpha1.SelectSearch{Query: query, Limit: limit}
}

func budgeted(spec v1alpha1.ViewSpec, tokens int64) v1alpha1.ViewSpec {
	spec.Budget = &v1alpha1.Budget{Tokens: tokens}
	return spec
}

func TestLongManyInlineViewsAreAnsweredOrRefusedSoon(t *testing.T) {
	testenv.Long(t)
	c := startCluster(t)
	n := c.newTenant(t)
	n.fill(t, "wide", 1000, prose(50_000))

	var callers sync.WaitGroup
	var answers outcomes
	for range 64 {
		callers.Go(func() {
			began := time.Now()
			_, err := n.createView(t.Context(), v1alpha1.ViewInline, matchingNothing)
			answers.add(time.Since(began), err)
			if err != nil && (!refusal.Is(err, v1alpha1.ReasonBusy) || time.Since(began) > 15*time.Second) {
				t.Errorf("after %s: %v", time.Since(began), err)
			}
		})
	}
	callers.Wait()
	if t.Log(&answers); answers.count(succeeded) == 0 {
		t.Error("no View was answered")
	}
	c.checkPeak(t)
}

func TestLongManySearchesStopAtTheBudget(t *testing.T) {
	testenv.Long(t)
	c := startCluster(t)
	n := c.newTenant(t)
	n.fill(t, "wide", 1000, prose(50_000))

	captured := n.captureLive(t, manySearches)
	if captured.Count == 0 || captured.Count+captured.Dropped != 32_000 {
		t.Errorf("%d entries were kept and %d dropped, of 32,000 hits", captured.Count, captured.Dropped)
	}
	c.checkPeak(t)
}

func TestLongAMillionItemsAreSelectedAndSearchedInBoundedMemory(t *testing.T) {
	testenv.Long(t)
	c := startCluster(t)
	n := c.newTenant(t)
	n.fill(t, "many", 1_200_000, "valve")

	if captured := n.captureLive(t, searchingAll); captured.Count != 10 {
		t.Errorf("the search gave %d entries", captured.Count)
	}
	newest := selecting("many", 1, v1alpha1.Select{Last: new(int32(10))})
	n.captureLive(t, newest)
	must(t, n.write(t.Context(), "many", creating("newest", v1alpha1.Value{Content: "seal"})))
	began := time.Now()
	answer, err := n.createView(t.Context(), v1alpha1.ViewInline, newest)
	must(t, err)
	took, last := time.Since(began), answer.Capture.Entries[9].Key
	if t.Logf("the last 10 took %s after a write", took); took > time.Second || last != "newest" {
		t.Errorf("they end with %q; want the new item, within a second", last)
	}
	c.checkPeak(t)
}
