package health_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// observedManager is a manager whose clock a test can put forward, and whose requests it can see and obstruct.
// Left alone, the clock keeps pace with the real one.
type observedManager struct {
	env   *testenv.Env
	clock *clocktesting.FakeClock

	mu sync.Mutex
	// requests holds the method and path of each request.
	requests []string
	obstacle func(*http.Request) error
}

// observeManager restarts the manager of e for one test, which must not be parallel.
func observeManager(t *testing.T, e *testenv.Env) *observedManager {
	t.Helper()
	m := &observedManager{env: e, clock: clocktesting.NewFakeClock(time.Now())}
	last := time.Now()
	go wait.UntilWithContext(t.Context(), func(context.Context) {
		now := time.Now()
		m.clock.Step(now.Sub(last))
		last = now
	}, 10*time.Millisecond)

	plain := e.Manager.Config
	e.Reconfigure(t, func(o *manager.Options) {
		o.Clock, e.Manager.Config = m.clock, rest.CopyConfig(plain)
		e.Manager.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return observedTransport{m, next} })
	})
	t.Cleanup(func() { e.Manager.Config = plain })
	return m
}

type observedTransport struct {
	manager *observedManager
	next    http.RoundTripper
}

func (o observedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	o.manager.mu.Lock()
	o.manager.requests = append(o.manager.requests, request.Method+" "+request.URL.Path)
	obstacle := o.manager.obstacle
	o.manager.mu.Unlock()
	if obstacle != nil {
		if err := obstacle(request); err != nil {
			return nil, err
		}
	}
	return o.next.RoundTrip(request)
}

// obstruct has each request pass obstacle first, which may delay or fail it.
func (m *observedManager) obstruct(obstacle func(*http.Request) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.obstacle = obstacle
}

// sent lists the requests that match a regular expression, such as "GET .*/pages$".
func (m *observedManager) sent(pattern string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	wanted := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Clone(m.requests), func(request string) bool { return !wanted.MatchString(request) })
}

func (m *observedManager) forgetRequests() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = nil
}

// restart gives way to a new leader, which has sent no request and meets no obstacle.
func (m *observedManager) restart(t *testing.T) {
	t.Helper()
	if err := m.env.Manager.Stop(); err != nil {
		t.Fatal(err)
	}
	m.forgetRequests()
	m.obstruct(nil)
	m.env.StartManager(t)
}

// hurry puts the clock forward, a step at a time, until check passes.
func (m *observedManager) hurry(t *testing.T, step time.Duration, check func() error) {
	t.Helper()
	testenv.Within(t, 30*time.Second, func() error {
		err := check()
		if err != nil {
			m.clock.Step(step)
		}
		return err
	})
}

// checkSettled passes once the manager has folded the head and said that nothing is left to do for it.
func (s *site) checkSettled(ref storage.Ref) error {
	var head unstructured.Unstructured
	head.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(string(ref.Kind)))
	s.must(env.Client.Get(s.Context(), types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, &head))
	if commits, _, _ := unstructured.NestedSlice(head.Object, "state", "journal"); len(commits) > 0 {
		return fmt.Errorf("the journal of %s holds %d commits", ref.Name, len(commits))
	}
	if _, found, _ := unstructured.NestedMap(head.Object, "status", "settled"); !found {
		return errors.New(ref.Name + " is not settled")
	}
	return nil
}

func (s *site) storedPages() []v1alpha1.Page {
	var list v1alpha1.PageList
	s.must(env.Client.List(s.Context(), &list, ctrlclient.InNamespace(s.namespace)))
	return list.Items
}

func (s *site) storedRecords() []v1alpha1.Record {
	var list v1alpha1.RecordList
	s.must(env.Client.List(s.Context(), &list, ctrlclient.InNamespace(s.namespace)))
	return list.Items
}

// secret is the text of the item that a test deletes.
const secret = "hazelnuts"

func withSecret(action v1alpha1.Action) v1alpha1.Request {
	return v1alpha1.Request{Changes: []v1alpha1.Change{{Action: action, Key: "secret", Value: &v1alpha1.Value{Content: secret + " " + string(action)}}}}
}

func countSecrets[T any](objects []T) (count int) {
	for _, object := range objects {
		if strings.Contains(value.Marshal(object), secret) {
			count++
		}
	}
	return count
}

func (s *site) checkErased() error {
	if pages, records := countSecrets(s.storedPages()), countSecrets(s.storedRecords()); pages+records > 0 {
		return fmt.Errorf("the deleted text is in %d Pages and %d Records", pages, records)
	}
	return nil
}

// erasureDeadline leaves room for a loaded machine, and is well below the grace of a Page and the quiet period.
const erasureDeadline = 20 * time.Second

func (s *site) awaitErased() {
	s.Helper()
	testenv.Within(s, erasureDeadline, s.checkErased)
}

// awaitRecords waits until the namespace has this many Records, the newest with this sequence.
func (s *site) awaitRecords(count int, newest int64) {
	s.Helper()
	testenv.Eventually(s, func() error {
		if stored := s.storedRecords(); len(stored) != count || count > 0 && stored[count-1].Spec.Sequence != newest {
			return fmt.Errorf("there are %d Records, want %d up to sequence %d", len(stored), count, newest)
		}
		return nil
	})
}

// writeAndFold makes one fold, and returns its root.
func (s *site) writeAndFold(requests ...v1alpha1.Request) string {
	s.Helper()
	s.write(s.alice, append(requests, creating("", 5))...)
	s.awaitFold(s.alice)
	return s.head(s.alice).GetState().Root
}

func (s *site) hasPage(name string) bool {
	return slices.ContainsFunc(s.storedPages(), func(page v1alpha1.Page) bool { return page.Name == name })
}

// recreate creates objects again, as the restore of a cluster does.
func (s *site) recreate(objects ...ctrlclient.Object) {
	s.Helper()
	for _, object := range objects {
		object.SetResourceVersion("")
		s.must(env.Client.Create(s.Context(), object))
	}
}

func asObjects[T any, P interface {
	*T
	ctrlclient.Object
}](items []T) (objects []ctrlclient.Object) {
	for i := range items {
		objects = append(objects, P(&items[i]))
	}
	return objects
}
