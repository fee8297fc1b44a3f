package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// quickOrFull chooses between a test that shares its processors with other packages, and make test-long.
func quickOrFull[T any](quick, full T) T {
	if os.Getenv("MNEMO_TEST_LONG") != "" {
		return full
	}
	return quick
}

// watchViews returns a function that gives each version of the namespace's Views in turn.
func (w viewWorld) watchViews() (next func() *v1alpha1.View) {
	watcher, err := env.Client.Watch(w.t.Context(), &v1alpha1.ViewList{}, ctrlclient.InNamespace(w.namespace))
	w.must(err)
	w.t.Cleanup(watcher.Stop)
	return func() *v1alpha1.View {
		w.t.Helper()
		select {
		case event := <-watcher.ResultChan():
			if event.Type == watch.Added || event.Type == watch.Modified {
				return event.Object.(*v1alpha1.View)
			}
			w.t.Fatalf("the watch gave %+v", event)
		case <-time.After(time.Minute):
			w.t.Fatal("no View changed for a minute")
		}
		return nil
	}
}

func shownVersion(v *v1alpha1.View) int64 {
	if v.Status.Basis == nil {
		return -1
	}
	return v.Status.Basis.Sources[0].Version
}

func TestEveryCaptureEqualsItsSourcesAtTheBasisItNames(t *testing.T) {
	w := newViewWorld(t)
	sources := `sources: [{` + factsSource + `, select: {all: true}}, {` + chatSource + `, select: {last: 3}}]`
	w.applyAll(aliceWith(""), chatWith(""), viewOf("v", sources))
	w.awaitView("v", "Captured")
	v, next := w.openView(w.client, "v"), w.watchViews()

	// history[n] is alice's content at the sequence n. Message n-1 is appended at the sequence n.
	const commits = 80
	history, done := [][]string{nil}, make(chan struct{})
	var readers sync.WaitGroup
	seen := make([][]client.Capture, 3)
	inline := func() (client.Capture, error) {
		dry := v1alpha1.View{Spec: w.view("v").Spec}
		dry.Namespace, dry.Name, dry.Spec.Mode = w.namespace, "inline", v1alpha1.ViewInline
		if err := env.Client.Create(t.Context(), &dry, ctrlclient.DryRunAll); err != nil {
			return client.Capture{}, err
		}
		return client.DecodeCapture(*dry.Capture)
	}
	for i, read := range []func() (client.Capture, error){inline, func() (client.Capture, error) { return v.Capture(t.Context()) }} {
		readers.Go(func() {
			for range done {
				captured, err := read()
				if err != nil {
					t.Error(err)
				}
				seen[i] = append(seen[i], captured)
			}
		})
	}
	random, keys, now := rand.New(rand.NewPCG(1, 2)), []string(nil), []string(nil)
	for n := range commits {
		// Each commit races with a capture.
		done <- struct{}{}
		key, content := strconv.Itoa(random.IntN(12)), fmt.Sprint(n, strings.Repeat(" filler", 80))
		switch at := slices.Index(keys, key); {
		case at < 0:
			w.changeKey(v1alpha1.ActionCreate, key, content)
			keys, now = append(keys, key), append(now, content)
		case random.IntN(3) == 0:
			w.changeKey(v1alpha1.ActionDelete, key, "")
			keys, now = slices.Delete(keys, at, at+1), slices.Delete(now, at, at+1)
		default:
			w.changeKey(v1alpha1.ActionUpdate, key, content)
			now[at] = content
		}
		history = append(history, slices.Clone(now))
		w.say(strconv.Itoa(n))
	}
	close(done)
	readers.Wait()
	for version := int64(0); version < commits; {
		published := next()
		if published.Status.Basis == nil && strings.Contains(published.Status.Conditions[0].Message, "withdrawn") {
			continue // On a busy machine a capture can come too long after a delete.
		}
		captured, err := client.DecodeCapture(published.Status.Capture)
		w.must(err)
		seen[2], version = append(seen[2], captured), shownVersion(published)
	}

	for _, captured := range slices.Concat(seen...) {
		want, said := slices.Clone(history[captured.Basis.Sources[0].Version]), captured.Basis.Sources[1].Version
		for n := max(said-3, 0); n < said; n++ {
			want = append(want, strconv.FormatInt(n, 10))
		}
		w.wantStrings(capturedContents(captured), want...)
	}
	t.Logf("checked %d Inline, %d Go and %d Live captures", len(seen[0]), len(seen[1]), len(seen[2]))
}

// It is not parallel, since it measures time.
func TestASmallLiveViewIsPromptAndCoalescesWrites(t *testing.T) {
	w := viewWorld{world: serialWorld(t)}
	w.applyAll(chatWith("history: {limit: 0}"), viewOf("v", `sources: [{`+chatSource+`, select: {last: 5}}]`))
	w.awaitView("v", "Captured")
	next := w.watchViews()
	await := func(sequence int64) int {
		writes := 1
		for shownVersion(next()) < sequence {
			writes++
		}
		return writes
	}

	var delays []time.Duration
	for range 11 {
		sequence := w.say("hello").GetState().Sequence
		committed := time.Now()
		await(sequence)
		delays = append(delays, time.Since(committed))
	}
	slices.Sort(delays)
	limit, commits := quickOrFull(2*time.Second, 200*time.Millisecond), quickOrFull(100, 1000)
	if t.Logf("the median delay is %s", delays[5]); delays[5] > limit {
		t.Errorf("the delays are %s, want a median within %s", delays, limit)
	}

	var sequence int64
	started := time.Now()
	for range commits {
		sequence = w.say("hello").GetState().Sequence
	}
	writes := await(sequence)
	if t.Logf("%d commits caused %d writes", commits, writes); writes > int(time.Since(started)/(100*time.Millisecond))+2 {
		t.Errorf("that is more than ten a second")
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// It is not parallel, since it reports times.
func TestAWindowOrAMemberOfALongTranscriptReadsFewPages(t *testing.T) {
	w := viewWorld{world: serialWorld(t)}
	w.Apply(chatWith("history: {limit: 0}"))
	batches := quickOrFull(3, 50)
	for range batches {
		w.say(filler(2000)...)
	}
	w.settle(w.chat)

	var requests atomic.Int64
	config := rest.CopyConfig(env.Config())
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(r *http.Request) (*http.Response, error) {
			requests.Add(1)
			return next.RoundTrip(r)
		})
	})
	chat := &v1alpha1.SourceReference{Name: "chat"}
	for name, spec := range map[string]v1alpha1.ViewSpec{
		"last":   {Sources: []v1alpha1.ViewSource{{Name: "chat", Transcript: chat, Select: &v1alpha1.Select{Last: new(int32(50))}}}},
		"member": {Sources: []v1alpha1.ViewSource{{Name: "chat", Transcript: chat}}, Members: []client.Member{{Source: "chat", Key: "1234"}}},
		"search": {Sources: []v1alpha1.ViewSource{{Name: "chat", Transcript: chat, Select: &v1alpha1.Select{Search: &v1alpha1.SelectSearch{Query: "1234"}}}}},
	} {
		c, err := client.New(config)
		w.must(err)
		for _, state := range []string{"cold", "warm"} {
			requests.Store(0)
			started := time.Now()
			captured, err := c.Capture(t.Context(), w.namespace, spec)
			w.must(err)
			t.Logf("%s, %s, of %d messages: %d requests, %s", name, state, batches*2000, requests.Load(), time.Since(started))
			if len(captured.Entries) == 0 || requests.Load() > 6 && (name != "search" || state == "warm") {
				t.Errorf("%s, %s, gave %d entries in %d requests", name, state, len(captured.Entries), requests.Load())
			}
		}
	}
}
