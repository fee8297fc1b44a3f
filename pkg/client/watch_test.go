package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// pulled is a watch that a test reads step by step.
type pulled[E any] struct {
	t    *testing.T
	pull func() (E, error, bool)
}

func pullFrom[E any](t *testing.T, watch func(context.Context) iter.Seq2[E, error]) pulled[E] {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	pull, stop := iter.Pull2(watch(ctx))
	t.Cleanup(func() { cancel(); stop() })
	return pulled[E]{t, pull}
}

func (p pulled[E]) next() E {
	p.t.Helper()
	event, err, more := p.pull()
	if err != nil || !more {
		p.t.Fatalf("the watch ended with %v", err)
	}
	return event
}

func (p pulled[E]) endsWith(want error) {
	p.t.Helper()
	if event, err, _ := p.pull(); !errors.Is(err, want) {
		p.t.Fatalf("got %+v, %v; want %v", event, err, want)
	}
	if _, _, more := p.pull(); more {
		p.t.Error("the watch went on after its error")
	}
}

// A faultyLink is the network under a Client's watches.
type faultyLink struct {
	opened atomic.Int32
	// down fails every request. expired answers the next watch as the API server does when its history is gone.
	down, expired atomic.Bool
	stream        atomic.Pointer[io.ReadCloser]
}

func (l *faultyLink) handle(r *http.Request, next http.RoundTripper) (*http.Response, error) {
	if l.down.Load() {
		return nil, errors.New("the network is down")
	}
	if !r.URL.Query().Has("watch") {
		return next.RoundTrip(r)
	}
	if l.expired.Swap(false) {
		// The real server does not keep this version either.
		r = r.Clone(r.Context())
		query := r.URL.Query()
		query.Set("resourceVersion", "1")
		r.URL.RawQuery = query.Encode()
		return next.RoundTrip(r)
	}
	response, err := next.RoundTrip(r)
	if err == nil {
		l.stream.Store(new(response.Body))
		l.opened.Add(1)
	}
	return response, err
}

// cut waits for a watch to be open, and breaks its connection.
func (l *faultyLink) cut(t *testing.T, staysDown bool) {
	testenv.Eventually(t, func() error {
		if stream := l.stream.Swap(nil); stream != nil {
			l.down.Store(staysDown)
			return (*stream).Close()
		}
		return errors.New("no watch is open")
	})
}

func (s site) memoriesOver(link *faultyLink, name string) *client.Memories[json.RawMessage] {
	return try(client.OpenMemories[json.RawMessage](s.t.Context(), s.intercepted(link.handle), s.ref(name))).must(s.t)
}

func TestAWatcherSeesEveryCommitOnceInOrderBesideStuckAndPanickingOnes(t *testing.T) {
	t.Parallel()
	const writers, rounds, most = 4, 5, 5000
	commits := int64(600)
	if os.Getenv("MNEMO_TEST_LONG") != "" {
		commits = most
	}
	s, link := newSite(t), new(faultyLink)
	s.memories("alice", v1alpha1.MemoriesSpec{Settings: noRecords})
	m := s.memoriesOver(link, "alice")
	stuck := pullFrom(t, s.memories("alice", v1alpha1.MemoriesSpec{}).Watch)
	stuck.next()
	panicked := make(chan any, 1)
	go func() {
		defer func() { panicked <- recover() }()
		for event := range s.memories("alice", v1alpha1.MemoriesSpec{}).Watch(t.Context()) {
			if event.Basis.Sequence > 0 {
				panic("the consumer's own")
			}
		}
	}()
	watch := pullFrom(t, m.Watch)
	if first := watch.next(); !first.Baseline || first.Gap || first.Basis.Sequence != 0 {
		t.Fatalf("the first event is %+v", first)
	}

	// Each writer is a Client of its own, whose lanes share patches.
	var acknowledged [most + 1]string
	var writing sync.WaitGroup
	defer writing.Wait()
	for writer := range writers {
		handle := try(client.OpenMemories[json.RawMessage](t.Context(), s.intercepted(nil), s.ref("alice"))).must(t)
		for lane := range commits / writers / rounds {
			writing.Go(func() {
				for i := range rounds {
					text := fmt.Sprintf("%d/%d/%d", writer, lane, i)
					applied, err := handle.Apply(t.Context(), []rawChange{rawNote(text, "")})
					if err != nil {
						t.Error(err)
						return
					}
					acknowledged[applied.After.Sequence] = text
				}
			})
		}
	}
	var seen [most + 1]string
	for sequence := int64(1); sequence <= commits; sequence++ {
		event := watch.next()
		if event.Baseline || event.Basis.Sequence != sequence || len(event.Changes) != 1 {
			t.Fatalf("at %d: baseline %t, sequence %d, %d changes", sequence, event.Baseline, event.Basis.Sequence, len(event.Changes))
		}
		if seen[sequence] = event.Changes[0].Value.Content; sequence == commits/5 {
			link.cut(t, false)
		}
	}
	if writing.Wait(); seen != acknowledged {
		t.Error("the watcher saw other values than were acknowledged")
	}
	var head v1alpha1.Memories
	s.ok(nil, env.Client.Get(t.Context(), types.NamespacedName{Namespace: s.namespace, Name: "alice"}, &head))
	if folds, connections := naming.FoldNumber(head.State.Root), link.opened.Load(); folds < 2 || connections < 2 {
		t.Errorf("the watch crossed only %d folds and %d connections", folds, connections)
	}
	if got := <-panicked; got != "the consumer's own" {
		t.Errorf("the panic reached its caller as %v", got)
	}
	if event := stuck.next(); event.Basis.Sequence != 1 && !event.Gap {
		t.Errorf("the stuck consumer went on at sequence %d with no word of a gap", event.Basis.Sequence)
	}
}

func TestAWatchThatLostItsHistorySaysSoOnlyIfCommitsAreGone(t *testing.T) {
	t.Parallel()
	s, link := newSite(t), new(faultyLink)
	m := s.memories("alice", v1alpha1.MemoriesSpec{})
	watch := pullFrom(t, s.memoriesOver(link, "alice").Watch)
	watch.next()
	whileAway := func(do func()) {
		link.cut(t, true)
		do()
		link.expired.Store(true)
		link.down.Store(false)
	}

	whileAway(func() { s.ok(m.Apply(t.Context(), []rawChange{rawNote("one", "")})) })
	if event := watch.next(); event.Baseline || event.Changes[0].Value.Content != "one" {
		t.Fatalf("with the commit still in the journal, got %+v", event)
	}
	whileAway(func() {
		s.ok(m.Apply(t.Context(), []rawChange{rawNote("two", "")}))
		env.Fold(t, v1alpha1.KindMemories, s.namespace, "alice")
	})
	if event := watch.next(); !event.Baseline || !event.Gap || len(event.Items) != 2 || event.Basis.Sequence != 2 {
		t.Fatalf("with the commit folded, got %+v", event)
	}

	// The same id and sequence, but another history.
	forked := strings.Replace(s.export(m), `"two"`, `"other"`, 1)
	whileAway(func() {
		s.remove("alice")
		s.ok(s.Restore(t.Context(), s.ref("alice"), strings.NewReader(forked)))
	})
	if event := watch.next(); !event.Gap || event.Items[1].Content != "other" {
		t.Fatalf("after a restore, got %+v", event)
	}
	whileAway(func() {
		s.remove("alice")
		s.memories("alice", v1alpha1.MemoriesSpec{})
	})
	watch.endsWith(client.ErrBasisConflict)
}

func (s site) remove(name string) {
	s.t.Helper()
	head := &v1alpha1.Memories{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}
	s.ok(nil, env.Client.Delete(s.t.Context(), head))
	testenv.Eventually(s.t, func() error {
		if err := env.Client.Get(s.t.Context(), ctrlclient.ObjectKeyFromObject(head), head); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the head is still there"), err)
		}
		return nil
	})
}

func TestAWatchEndsWithItsContextItsWindowOrItsEntity(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.memories("alice", v1alpha1.MemoriesSpec{})

	ctx, cancel := context.WithCancel(t.Context())
	cancelled := pullFrom(t, func(context.Context) iter.Seq2[client.MemoriesEvent[json.RawMessage], error] { return m.Watch(ctx) })
	cancelled.next()
	cancel()
	cancelled.endsWith(context.Canceled)

	window, closeWindow := s.Window("call")
	closed := pullFrom(t, site{window, t, s.namespace}.memories("alice", v1alpha1.MemoriesSpec{}).Watch)
	deleted := pullFrom(t, m.Watch)
	closed.next()
	deleted.next()
	closeWindow()
	s.ok(m.Apply(t.Context(), []rawChange{rawNote("last", "")}))
	closed.endsWith(client.ErrClosed)

	s.remove("alice")
	if event := deleted.next(); event.Changes[0].Value.Content != "last" {
		t.Errorf("before the end, got %+v", event)
	}
	deleted.endsWith(client.ErrNotFound)
}

func TestWatchGivesWholeValuesAndObserveWhatRecordsShow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.memories("alice", v1alpha1.MemoriesSpec{Settings: v1alpha1.Settings{History: &v1alpha1.History{MetadataFields: []string{"topic"}}}})
	const metadata = `{"pin":12345678901234567890,"topic":null}`
	old := rawNote("old", metadata)
	old.Key = "k"
	s.ok(m.Apply(t.Context(), []rawChange{old}))
	watch, observe := pullFrom(t, m.Watch), pullFrom(t, m.Observe)
	baselines := [...]client.MemoriesEvent[json.RawMessage]{watch.next(), observe.next()}

	s.ok(m.ApplyFixed(t.Context(), firstStep, nil)) // A receipt alone is no change.
	origin := client.Origin{ContextID: "run-2"}
	s.ok(m.Apply(t.Context(), []rawChange{rawNote("new", metadata), {Action: client.Delete, Key: "k", Reason: "private"}}, client.WithOrigin(origin)))
	for i, c := range []struct {
		watch            pulled[client.MemoriesEvent[json.RawMessage]]
		metadata, reason string
	}{{watch, metadata, "private"}, {observe, `{"topic":null}`, ""}} {
		event := c.watch.next()
		got := []string{string(baselines[i].Items[0].Metadata), string(event.Changes[0].Value.Metadata), event.Changes[1].Reason, event.Changes[1].Key, event.User}
		if diff := cmp.Diff([]string{c.metadata, c.metadata, c.reason, "k", "admin"}, got); diff != "" || event.Origin != origin || event.Basis.Sequence != 3 {
			t.Errorf("%+v: %s", event.Event, diff)
		}
	}
}

func TestATranscriptsWatchGivesMessagesAndItsObserverOnlyRanges(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	chat := s.transcript("chat", v1alpha1.TranscriptSpec{Messages: userSays("first")})
	// The observer may see this one head, and no Page.
	observer := try(client.New(env.User(t, s.namespace, "observer", rbacv1.PolicyRule{
		APIGroups: []string{"mnemo.dev"}, Resources: []string{"transcripts"}, ResourceNames: []string{"chat"}, Verbs: []string{"get", "list", "watch"},
	}))).must(t)
	watch, observe := pullFrom(t, chat.Watch), pullFrom(t, try(client.OpenTranscript(t.Context(), observer, chat.Ref())).must(t).Observe)
	whole, shown := watch.next(), observe.next()
	s.ok(chat.Append(t.Context(), append(userSays("second\x7f"), userSays("third")...)))
	s.ok(chat.StartSegment(t.Context(), 2))

	if messages, err := whole.Snapshot.Collect(t.Context()); err != nil || len(messages) != 1 || shown.Snapshot != nil || shown.Range.Count != 1 {
		t.Errorf("the baselines have %+v (%v) and %+v", messages, err, shown)
	}
	for _, want := range []string{"1+2 false [second\x7f third]", "2+1 true []"} {
		whole, shown = watch.next(), observe.next()
		var texts []string
		for _, m := range whole.Messages {
			texts = append(texts, m.Text)
		}
		if got := fmt.Sprintf("%d+%d %t %s", whole.Range.Start, whole.Range.Count, whole.StartsSegment, texts); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if whole.Messages = nil; !cmp.Equal(whole, shown) {
			t.Errorf("observed %+v, want %+v", shown, whole)
		}
	}
}

func TestTheSourceWakesAControllerForCommitsAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.memories("alice", v1alpha1.MemoriesSpec{})
	informers := try(cache.New(env.Config(), cache.Options{Scheme: manager.NewScheme(), DefaultNamespaces: map[string]cache.Config{s.namespace: {}}})).must(t)
	go func() { _ = informers.Start(t.Context()) }()
	var mu sync.Mutex
	var woken []string
	note := func(object ctrlclient.Object) {
		mu.Lock()
		defer mu.Unlock()
		woken = append(woken, strconv.FormatInt(object.(v1alpha1.Head).GetState().Sequence, 10))
	}
	source := client.Commits(informers, &v1alpha1.Memories{}, handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			note(e.Object)
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			note(e.ObjectNew)
		},
	})
	s.ok(nil, source.Start(t.Context(), nil))
	s.ok(nil, source.WaitForSync(t.Context()))

	s.ok(m.Apply(t.Context(), []rawChange{rawNote("one", "")}))
	s.ok(m.ApplyFixed(t.Context(), firstStep, nil))
	env.Fold(t, v1alpha1.KindMemories, s.namespace, "alice")
	head := &v1alpha1.Memories{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "alice"}}
	s.ok(nil, env.Client.Status().Patch(t.Context(), head, ctrlclient.RawPatch(types.MergePatchType, []byte(`{"status":{"conditions":[]}}`))))
	s.ok(nil, env.Client.Patch(t.Context(), head, ctrlclient.RawPatch(types.MergePatchType, []byte(`{"spec":{"history":{"limit":7}}}`))))
	s.ok(m.Apply(t.Context(), []rawChange{rawNote("two", "")}))
	testenv.Eventually(t, func() error {
		mu.Lock()
		defer mu.Unlock()
		if got := strings.Join(woken, " "); got != "0 1 2" {
			return fmt.Errorf("woken at the sequences %s", got)
		}
		return nil
	})
}
