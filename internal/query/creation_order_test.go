package query_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// The default cache has 64 MiB, and the largest entity about two million items, which makes 32 bytes for each.
func TestTheOrderOfCreationIsKeptIn32BytesAnItem(t *testing.T) {
	t.Parallel()
	const items = 2000
	s := newSite(t, items, strings.Repeat("spare ", 60))
	c := query.New(s.store, 32*items)
	must(c.Capture(t.Context(), s.selecting("last: 1"), view.Options{}))
	whole := s.pages.Swap(0)
	for i := range 3 {
		key := fmt.Sprint("new", i)
		must(s.memories.Apply(t.Context(), []mnemo.Change[any]{creating(key, "x")}))
		got := keys(must(c.Capture(t.Context(), s.selecting("last: 1"), view.Options{})))
		if read := s.pages.Swap(0); !slices.Equal(got, []string{key}) || read > whole/2 {
			t.Errorf("got %q after reading %d Pages of %d", got, read, whole)
		}
	}
}

func TestTheOrderOfCreationFollowsEveryKindOfChange(t *testing.T) {
	t.Parallel()
	s, random := newSite(t, 600, strings.Repeat("spare ", 60)), rand.New(rand.NewPCG(1, 2))
	c := query.New(storage.New(testenv.API(t, env.Config()), 1<<24), 1<<24)
	var want []string
	for i := range 600 {
		want = append(want, fmt.Sprint(i))
	}
	for round := range 8 {
		var changes []mnemo.Change[any]
		for _, n := range random.Perm(700)[:20] {
			change := creating(fmt.Sprint(n), fmt.Sprint("round ", round))
			switch at := slices.Index(want, change.Key); {
			case at < 0:
				want = append(want, change.Key)
			case round%2 == 0:
				change.Action = mnemo.Update
			default:
				change, want = mnemo.Change[any]{Action: mnemo.Delete, Key: change.Key}, slices.Delete(want, at, at+1)
			}
			changes = append(changes, change)
		}
		must(s.memories.Apply(t.Context(), changes))
		if round%3 == 0 {
			env.Fold(t, v1alpha1.KindMemories, s.namespace, "m")
		}
		from := random.IntN(500)
		for rule, part := range map[string][]string{
			"all: true": want, fmt.Sprintf("range: {start: %d, count: 30}", from): want[from : from+30],
		} {
			if got := keys(must(c.Capture(t.Context(), s.selecting(rule), view.Options{}))); !slices.Equal(got, part) {
				t.Fatalf("round %d, %s: got %q, want %q", round, rule, got, part)
			}
		}
	}
}
