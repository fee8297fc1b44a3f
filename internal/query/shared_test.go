package query_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/query"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

// stuck is an external source that answers only when its context ends.
type stuck struct{ query.External }

func (stuck) Version(ctx context.Context) (string, int64, error) {
	<-ctx.Done()
	return "", 0, ctx.Err()
}

func everyKind(view.Kind) bool { return true }

func TestANamespaceFullOfCapturesHoldsUpNoOtherAndNoErasure(t *testing.T) {
	t.Parallel()
	loud, quiet := newSite(t, 2, "x"), newSite(t, 2, "x")
	c := query.NewShared(loud.store, 1<<20, nil).With("stuck", stuck{})
	kept := loud.selecting("all: true")
	kept.Status.Capture = must(c.Capture(t.Context(), kept, view.Options{}))
	must(loud.memories.Apply(t.Context(), []mnemo.Change[any]{{Action: mnemo.Delete, Key: "0"}}))

	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	slow, answers := loud.view("sources: [{name: s, external: {name: stuck}}]"), make(chan error, 200)
	for range cap(answers) {
		callers.Go(func() {
			_, err := c.Capture(ctx, slow, view.Options{})
			answers <- err
		})
	}
	if err := <-answers; !refusal.Is(err, v1alpha1.ReasonBusy) || !strings.Contains(err.Error(), "no more may wait") {
		t.Fatalf("the first answer is %v", err)
	}

	if got, err := c.Capture(ctx, quiet.selecting("all: true"), view.Options{}); err != nil || got.Count != 2 {
		t.Errorf("another namespace got %+v, %v", got, err)
	}
	if got, err := c.Erase(ctx, kept); err != nil || !got.Entries[0].Erased {
		t.Errorf("erasure gave %+v, %v", got, err)
	}
	written := loud.view("sources: [{name: s, memories: {name: m}}], members: [{source: s, key: '0'}]")
	if _, err := c.CheckAdded(ctx, v1alpha1.ViewSpec{}, written, everyKind); !refusal.Is(err, v1alpha1.ReasonTargetNotFound) {
		t.Errorf("the check of a write gave %v", err)
	}
}

// large is an external source that has 500 KB under every key, and counts its reads.
type large struct {
	query.External
	reads int
}

func (*large) Version(context.Context) (string, int64, error) { return "id", 1, nil }

func (l *large) Read(_ context.Context, key string) (view.Item, bool, error) {
	l.reads++
	return view.Item{Key: key, Value: value.Value{Content: strings.Repeat("x", 500_000)}}, true, nil
}

func TestTheCheckOfAWriteReadsABoundedPartOfItsMembers(t *testing.T) {
	t.Parallel()
	source := new(large)
	v := (&site{T: t}).view("sources: [{name: s, external: {name: large}}]")
	for i := range 4096 {
		v.Spec.Members = append(v.Spec.Members, v1alpha1.Member{Source: "s", Key: fmt.Sprint(i)})
	}
	c := query.NewShared(nil, 1, nil).With("large", source)
	unchecked, err := c.CheckAdded(t.Context(), v1alpha1.ViewSpec{}, v, everyKind)
	if err != nil || len(unchecked) != 1 || source.reads > 20 {
		t.Errorf("got %v and %v after %d reads", unchecked, err, source.reads)
	}
}

func TestASearchWithinARangeIsTheSameWithAndWithoutRoomForItsIndex(t *testing.T) {
	t.Parallel()
	s := newSite(t, 9, "valve")
	for rule, want := range map[string]string{
		"last: 2":                                  "7 8",
		"last: 2000000":                            "0 1 2 3 4 5 6 7 8",
		"range: {start: 2, count: 3}":              "2 3 4",
		"range: {start: 2, count: 3}, last: 2":     "3 4",
		`where: "int(self.key) % 3 == 0", last: 2`: "3 6",
	} {
		for _, room := range []int64{1, 1 << 20} {
			got := must(query.NewShared(s.store, room, nil).Capture(t.Context(), s.selecting("search: {query: valve}, "+rule), view.Options{}))
			if strings.Join(keys(got), " ") != want {
				t.Errorf("%s, with %d bytes: got %q, want %q", rule, room, keys(got), want)
			}
		}
	}
}
