package views

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/controller"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/contractcache"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

var env testenv.Env

func TestMain(m *testing.M) {
	env.Main(m, func(o *testenv.Options) { o.Stopped, o.Manager.LeaderElection = true, true })
}

// startWebhook starts a manager that never leads, so that each test can run controllers of its own.
var startWebhook = sync.OnceValue(func() error {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Manager.Options.SystemNamespace, Name: "mnemo-manager"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("the tests"), LeaseDurationSeconds: new(int32(3600))},
	}
	if err := env.Client.Create(context.Background(), lease); err != nil {
		return err
	}
	return env.Manager.Start(context.Background())
})

// controllers serve one test's namespaces.
type controllers struct {
	t          *testing.T
	namespaces map[string]cache.Config
	clock      fastClock
	// book is BookView, and allows everything while it is nil.
	book atomic.Pointer[func(name string, bytes int) error]
	// before, if set, sees each request for a source or a View before it is sent, and may hold it up.
	before atomic.Pointer[func(*http.Request)]
	stop   func()
}

// fastClock runs at a multiple of real time, and starts some way ahead of it.
type fastClock struct {
	clock.RealClock
	started time.Time
	speed   int
	ahead   time.Duration
}

func (c fastClock) Now() time.Time {
	return c.started.Add(c.ahead + time.Duration(c.speed)*time.Since(c.started))
}
func (c fastClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c fastClock) NewTimer(d time.Duration) clock.Timer {
	return c.RealClock.NewTimer(d / time.Duration(c.speed))
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func newControllers(t *testing.T) *controllers {
	t.Helper()
	t.Parallel()
	must(t, startWebhook())
	return &controllers{t: t, namespaces: map[string]cache.Config{}, clock: fastClock{started: time.Now(), speed: 5}}
}

func (c *controllers) start() {
	c.t.Helper()
	cfg := rest.CopyConfig(env.Manager.Config)
	cfg.QPS = -1
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(r *http.Request) (*http.Response, error) {
			if before := c.before.Load(); before != nil {
				(*before)(r)
			}
			return next.RoundTrip(r)
		})
	})
	mgr, err := ctrl.NewManager(cfg, ctrl.Options{
		Scheme:     manager.NewScheme(),
		Cache:      cache.Options{DefaultNamespaces: c.namespaces},
		Controller: config.Controller{SkipNameValidation: new(true)},
		Metrics:    metricsserver.Options{BindAddress: "0"},
	})
	must(c.t, err)
	pages := storage.New(testenv.API(c.t, cfg), 16<<20)
	must(c.t, controller.Setup(mgr, controller.Options{
		Store: pages, Contracts: contractcache.New(mgr.GetClient(), mgr.GetAPIReader()),
		// This Capturer has no queue, so that it is the controller's workers that get stuck.
		Capturer: query.New(pages, 16<<20), PageGrace: time.Hour, Clock: c.clock,
		Recorded: func(v1alpha1.Commit) {},
		BookView: func(_, name string, bytes int) error {
			if book := c.book.Load(); book != nil {
				return (*book)(name, bytes)
			}
			return nil
		},
	}))
	ctx, cancel := context.WithCancel(c.t.Context())
	ended := make(chan error)
	go func() { ended <- mgr.Start(ctx) }()
	c.stop = sync.OnceFunc(func() {
		cancel()
		<-ended
	})
	c.t.Cleanup(c.stop)
}

// site is one namespace, with the Memories alice.
type site struct {
	*testenv.Kubectl
	t         *testing.T
	namespace string
}

// site must be called before start.
func (c *controllers) site() site {
	c.t.Helper()
	namespace := env.Namespace(c.t)
	c.namespaces[namespace] = cache.Config{}
	s := site{Kubectl: env.Kubectl(c.t, namespace), t: c.t, namespace: namespace}
	s.remember("secret", "plain")
	return s
}

// remember makes these alice's items, each with its text as its key.
func (s site) remember(contents ...string) {
	s.t.Helper()
	alice := &v1alpha1.Memories{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "alice"}}
	alice.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Memories"))
	for _, content := range contents {
		alice.Spec.Items = append(alice.Spec.Items, v1alpha1.DeclaredItem{Key: content, Value: v1alpha1.Value{Content: content}})
	}
	s.Apply(jsonOf(s.t, alice))
}

// createView creates a View of all of alice, with further sources that give no entries.
func (s site) createView(name string, mode v1alpha1.ViewMode, more ...v1alpha1.ViewSource) {
	s.t.Helper()
	facts := v1alpha1.ViewSource{Name: "facts", Memories: &v1alpha1.SourceReference{Name: "alice"}, Select: &v1alpha1.Select{All: true}}
	must(s.t, env.Client.Create(s.t.Context(), &v1alpha1.View{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name},
		Spec:       v1alpha1.ViewSpec{Mode: mode, Sources: append([]v1alpha1.ViewSource{facts}, more...)},
	}))
}

func (s site) view(name string) *v1alpha1.View {
	s.t.Helper()
	var v v1alpha1.View
	must(s.t, env.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, &v))
	return &v
}

// await waits until a View's Ready condition starts with ready, as "reason: message", and it shows these contents.
// It gives up sooner than a stuck capture does.
func (s site) await(name, ready string, contents ...string) (v *v1alpha1.View) {
	s.t.Helper()
	testenv.Within(s.t, 40*time.Second, func() error {
		v = s.view(name)
		var shown []string
		for _, entry := range v.Status.Entries {
			shown = append(shown, entry.Content)
		}
		c := meta.FindStatusCondition(v.Status.Conditions, v1alpha1.ConditionReady)
		if c == nil || !strings.HasPrefix(c.Reason+": "+c.Message, ready) || !slices.Equal(shown, contents) {
			return fmt.Errorf("View %s shows %q with %v, want %q with %s", name, shown, c, contents, ready)
		}
		return nil
	})
	return v
}

func (s site) awaitCount(what string, count *atomic.Int64, least int64) {
	s.t.Helper()
	testenv.Within(s.t, 40*time.Second, func() error {
		if got := count.Load(); got < least {
			return fmt.Errorf("there were %d %s, want %d", got, what, least)
		}
		return nil
	})
}

func jsonOf(t *testing.T, object any) string {
	t.Helper()
	text, err := json.Marshal(object)
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
