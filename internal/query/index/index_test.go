package index_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/query/index"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
)

var env testenv.Env

func TestMain(m *testing.M) { env.Main(m) }

type (
	change = mnemo.Change[any]
	value  = mnemo.Value[any]
)

// site is a namespace, with a Store that caches nothing and counts the Pages that it reads.
type site struct {
	*testing.T
	namespace string
	client    *mnemo.Client
	store     *storage.Store
	pages     atomic.Int64
	// failAt makes that read of a Page fail.
	failAt atomic.Int64
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

var errUnplugged = errors.New("unplugged")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s, config := &site{T: t, namespace: env.Namespace(t), client: must(mnemo.New(env.Config()))}, env.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.Contains(r.URL.Path, "/pages/") && s.pages.Add(1) == s.failAt.Load() {
				return nil, errUnplugged
			}
			return next.RoundTrip(r)
		})
	})
	s.store = storage.New(testenv.API(t, config), 1)
	return s
}

func (s *site) memories(name string, count int) *mnemo.Memories[any] {
	m := must(mnemo.EnsureMemories[any](s.Context(), s.client, mnemo.Ref{Namespace: s.namespace, Name: name}, v1alpha1.MemoriesSpec{}))
	var changes []change
	for i := range count {
		text := fmt.Sprintf("valve %d on shelf s%d.%s", i, i%7, strings.Repeat(" spare", 100))
		changes = append(changes, change{Action: mnemo.Create, Key: strconv.Itoa(i), Value: value{Content: text}})
	}
	for batch := range slices.Chunk(changes, 500) {
		must(m.Apply(s.Context(), batch))
	}
	env.Fold(s, v1alpha1.KindMemories, s.namespace, name)
	return m
}

func (s *site) transcript(name string, texts []string) {
	t := must(mnemo.EnsureTranscript(s.Context(), s.client, mnemo.Ref{Namespace: s.namespace, Name: name}, v1alpha1.TranscriptSpec{}))
	var messages []mnemo.Message
	for _, text := range texts {
		messages = append(messages, mnemo.Message{Role: v1alpha1.RoleUser, Content: text})
	}
	must(t.Append(s.Context(), messages))
	env.Fold(s, v1alpha1.KindTranscript, s.namespace, name)
}

func (s *site) snapshot(kind v1alpha1.EntityKind, name string) *storage.Snapshot {
	return s.store.UncachedSnapshot(must(s.store.Head(s.Context(), storage.Ref{Kind: kind, Namespace: s.namespace, Name: name})))
}

type query struct {
	Text  string
	Limit int
	Keep  search.Filter
}

func find(ctx context.Context, c *index.Cache, snapshot *storage.Snapshot, q query) (all []search.Hit, _ error) {
	collection := c.Collection(ctx, snapshot, search.Settings{}, func(int64) error { return nil })
	rankings, err := search.Rank(search.Query{Text: q.Text}, collection)
	if err != nil {
		return nil, err
	}
	for hit, err := range rankings[0].Top(q.Limit, q.Keep) {
		if err != nil {
			return nil, err
		}
		all = append(all, hit)
	}
	return all, nil
}

func (s *site) search(c *index.Cache, name, text string) (hits []search.Hit) {
	for {
		hits, err := find(s.Context(), c, s.snapshot(v1alpha1.KindMemories, name), query{Text: text, Limit: 10})
		if !errors.Is(err, journal.ErrSuperseded) {
			return must(hits, err)
		}
	}
}

func TestADeletedItemIsNotFoundAndNothingIsRebuilt(t *testing.T) {
	s, c := newSite(t), index.New(1<<30)
	m := s.memories("m", 1500)
	s.search(c, "m", "valve")
	whole := s.pages.Swap(0)
	marker := must(m.Apply(t.Context(), []change{{Action: mnemo.Create, Key: "marker", Value: value{Content: "zebra"}}})).Changes[0].ID
	if hits := s.search(c, "m", "zebras"); len(hits) != 1 || hits[0].Key != marker {
		t.Errorf("in the journal: got %v", hits)
	}
	must(m.Apply(t.Context(), []change{{Action: mnemo.Delete, Key: "marker"}}))
	if hits := s.search(c, "m", "zebra"); len(hits) != 0 {
		t.Errorf("after the delete: got %v", hits)
	}
	s.pages.Store(0)
	for _, unseen := range []change{{Action: mnemo.Delete, Key: "700"}, {Action: mnemo.Update, Key: "701", Value: value{Content: "okapi"}}} {
		must(m.Apply(t.Context(), []change{unseen}))
		env.Fold(t, v1alpha1.KindMemories, s.namespace, "m")
	}
	if gone, updated := s.search(c, "m", "700 701"), s.search(c, "m", "okapi"); len(gone) != 0 || len(updated) != 1 {
		t.Errorf("after two folds: got %v and %v", gone, updated)
	}
	if read := s.pages.Load(); read > whole/2 {
		t.Errorf("following two changes read %d Pages of %d", read, whole)
	}
}

func TestEachSnapshotGetsItsOwnAnswerInAnyOrder(t *testing.T) {
	s, c := newSite(t), index.New(1<<30)
	m, random := s.memories("m", 200), rand.New(rand.NewPCG(1, 2))
	var snapshots []*storage.Snapshot
	for i := range 12 {
		text := strings.Repeat("brass ", 1+random.IntN(200))
		must(m.Apply(t.Context(), []change{
			{Action: mnemo.Update, Key: strconv.Itoa(random.IntN(200)), Value: value{Content: text}},
			{Action: mnemo.Create, Key: fmt.Sprint("new", i), Value: value{Content: "valve " + text}},
		}))
		snapshots = append(snapshots, s.snapshot(v1alpha1.KindMemories, "m"))
	}
	var searches sync.WaitGroup
	for _, at := range random.Perm(len(snapshots)) {
		searches.Go(func() {
			got, err := find(t.Context(), c, snapshots[at], query{Text: "brass valve", Limit: 30})
			// No index fits this Cache, so it reads the Snapshot's own items.
			want, scanErr := find(t.Context(), index.New(0), snapshots[at], query{Text: "brass valve", Limit: 30})
			if err != nil || scanErr != nil || len(got) != 30 || !slices.Equal(got, want) {
				t.Errorf("Snapshot %d: got %v, %v; want %v, %v", at, got, err, want, scanErr)
			}
		})
	}
	searches.Wait()
}

func TestABuildThatFailedGoesOnWhereItStopped(t *testing.T) {
	s, c := newSite(t), index.New(1<<30)
	s.memories("m", 1000)
	want := s.search(index.New(1<<30), "m", "s3 valve")
	whole := s.pages.Swap(0)
	s.failAt.Store(whole / 2)
	if _, err := find(t.Context(), c, s.snapshot(v1alpha1.KindMemories, "m"), query{Text: "valve", Limit: 1}); !errors.Is(err, errUnplugged) {
		t.Fatalf("got %v", err)
	}
	if got := s.search(c, "m", "s3 valve"); !slices.Equal(got, want) || s.pages.Load() > whole+3 {
		t.Errorf("got %v after %d reads for %d Pages; want %v", got, s.pages.Load(), whole, want)
	}
}

func TestTheCacheKeepsItsBoundAndItsAnswers(t *testing.T) {
	const limit = 100 << 10
	s, c := newSite(t), index.New(limit)
	for name, count := range map[string]int{"a": 200, "b": 200, "larger": 600} {
		s.memories(name, count)
	}
	for _, name := range []string{"a", "b", "larger", "a", "larger", "b"} {
		if got, want := s.search(c, name, "s3 199"), s.search(index.New(1<<30), name, "s3 199"); len(got) != 10 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
		if held := c.Bytes(); held == 0 || held > limit {
			t.Errorf("after %s the cache holds %d bytes", name, held)
		}
	}
}

func TestATranscriptRanksTheSameWithAndWithoutRoomForItsIndex(t *testing.T) {
	s := newSite(t)
	s.transcript("t", []string{"hello", "which city?", "Lyon", "nice", "bye"})
	for _, limit := range []int64{0, 1 << 20} {
		hits := must(find(t.Context(), index.New(limit), s.snapshot(v1alpha1.KindTranscript, "t"), query{
			Text: "cities", Limit: 2, Keep: func(key string, _ int64) (bool, error) { return key != "0", nil },
		}))
		if len(hits) != 2 || hits[0].Key != "1" || hits[1].Key != "2" {
			t.Errorf("with %d bytes: got %v", limit, hits)
		}
	}
}

func TestACancelledSearchStops(t *testing.T) {
	s := newSite(t)
	s.memories("m", 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := find(ctx, index.New(1<<20), s.snapshot(v1alpha1.KindMemories, "m"), query{Text: "valve", Limit: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
