package etcdmeter

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=memories;transcripts;pages;records;views;memoryapplies;transcriptappends;contentcontracts,verbs=list;watch

var resources = []string{"memories", "transcripts", "pages", "records", "views", "memoryapplies", "transcriptappends", "contentcontracts"}

// Watches feed a Meter.
type Watches struct {
	meter      *Meter
	ledgers    []*ledger
	reflectors []*cache.Reflector
}

// Watch prepares to follow every resource in the namespaces, or in all if none is given.
// The source of each resource in a given namespace passes through adapt.
func (m *Meter) Watch(api rest.Interface, namespaces []string, adapt func(cache.ListerWatcher) cache.ListerWatcher) *Watches {
	if len(namespaces) == 0 {
		namespaces, adapt = []string{metav1.NamespaceAll}, func(source cache.ListerWatcher) cache.ListerWatcher { return source }
	}
	w := &Watches{meter: m}
	for _, namespace := range namespaces {
		for _, resource := range resources {
			l := &ledger{meter: m, resource: resource, namespace: namespace}
			options := cache.ReflectorOptions{Name: "etcd-meter", TypeDescription: resource}
			w.ledgers = append(w.ledgers, l)
			w.reflectors = append(w.reflectors, cache.NewReflectorWithOptions(adapt(source(api, resource, namespace)), &sized{}, l, options))
		}
	}
	return w
}

// Start runs the watches until the context ends.
func (w *Watches) Start(ctx context.Context) error {
	var running sync.WaitGroup
	for _, reflector := range w.reflectors {
		running.Go(func() { reflector.RunWithContext(ctx) })
	}
	wait.Until(w.meter.forgetEmpty, w.meter.limits.Window, ctx.Done())
	running.Wait()
	return nil
}

// NeedLeaderElection is false because every replica admits writes.
func (*Watches) NeedLeaderElection() bool { return false }

// HasListed reports whether the Meter knows every object that existed when the watches began.
func (w *Watches) HasListed() bool {
	return !slices.ContainsFunc(w.ledgers, func(l *ledger) bool { return !l.listed.Load() })
}

// source decodes as it reads, so that even a list of every Page takes little memory.
func source(api rest.Interface, resource, namespace string) cache.ListerWatcher {
	open := func(ctx context.Context, options metav1.ListOptions) (io.ReadCloser, error) {
		return api.Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).NamespaceIfScoped(namespace, namespace != "").Resource(resource).
			SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			body, err := open(ctx, options)
			if err != nil {
				return nil, err
			}
			defer body.Close()
			var list sizedList
			return &list, jsonv2.UnmarshalRead(body, &list)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			body, err := open(ctx, options)
			if err != nil {
				return nil, err
			}
			reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
			return watch.NewStreamWatcher(eventDecoder{body, jsontext.NewDecoder(body)}, reporter), nil
		},
	}
}
