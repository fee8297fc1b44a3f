package etcdmeter

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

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
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
)

// +kubebuilder:rbac:groups=mnemo.dev,resources=memories;transcripts;pages;records;views;memoryapplies;transcriptappends;contentcontracts,verbs=list;watch

var resources = []string{
	"memories", "transcripts", "pages", "records", "views", "memoryapplies", "transcriptappends", "contentcontracts",
}

// Watches feed a Meter.
type Watches struct {
	meter      *Meter
	stores     []*sizeStore
	reflectors []*cache.Reflector
}

// Watch prepares to follow every resource in the namespaces, or in all if none is given.
// If namespaces are given, the source of each resource in each of them passes through adapt.
func (m *Meter) Watch(
	api rest.Interface, namespaces []string, adapt func(cache.ListerWatcher) cache.ListerWatcher,
) *Watches {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
		adapt = func(source cache.ListerWatcher) cache.ListerWatcher { return source }
	}
	w := &Watches{meter: m}
	for _, namespace := range namespaces {
		for _, resource := range resources {
			store := &sizeStore{meter: m, resource: resource, namespace: namespace}
			source := adapt(newSource(api, resource, namespace))
			options := cache.ReflectorOptions{Name: "etcd-meter", TypeDescription: resource}
			w.stores = append(w.stores, store)
			w.reflectors = append(w.reflectors, cache.NewReflectorWithOptions(source, &sized{}, store, options))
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
	return !slices.ContainsFunc(w.stores, func(s *sizeStore) bool { return !s.listed.Load() })
}

// newSource lists and watches a resource. It decodes as it reads, so even a list of every Page takes little memory.
func newSource(api rest.Interface, resource, namespace string) cache.ListerWatcher {
	open := func(ctx context.Context, options metav1.ListOptions) (io.ReadCloser, error) {
		return api.Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).
			NamespaceIfScoped(namespace, namespace != "").Resource(resource).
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
			const code = http.StatusInternalServerError
			reporter := apierrors.NewClientErrorReporter(code, http.MethodGet, "ClientWatchDecoding")
			return watch.NewStreamWatcher(eventDecoder{body, jsontext.NewDecoder(body)}, reporter), nil
		},
	}
}

// sizeStore is the cache.ReflectorStore for one resource, in one namespace or in all.
// It keeps no object, and only tells the Meter of each change in size.
type sizeStore struct {
	meter               *Meter
	resource, namespace string

	// listed is true after the first list.
	listed atomic.Bool
}

func (s *sizeStore) Add(object any) error { return s.Update(object) }

func (s *sizeStore) Update(object any) error {
	s.record(object.(*sized), object.(*sized).bytes)
	return nil
}

func (s *sizeStore) Delete(object any) error {
	s.record(object.(*sized), 0)
	return nil
}

func (s *sizeStore) Resync() error { return nil }

func (s *sizeStore) record(object *sized, bytes int32) {
	s.meter.mu.Lock()
	defer s.meter.mu.Unlock()
	s.resize(s.meter.namespace(object.Metadata.Namespace), s.meter.hash(object.Metadata.Name), bytes)
}

// resize notes that an object has a new version of this size, or is gone if that is 0.
func (s *sizeStore) resize(n *namespace, key uint64, bytes int32) {
	objects := n.objects(s.resource)
	before := objects.sizes[key]
	change := budget.Usage{Stored: int64(bytes - before)}
	if bytes > 0 {
		objects.sizes[key], change.Replaced = bytes, int64(before)
	} else {
		delete(objects.sizes, key)
		change.Deleted = int64(before)
	}
	objects.bytes += change.Stored
	n.add(change, s.meter.slot())
	s.meter.total.add(change, s.meter.slot())
}

// Replace takes a whole list. An object whose size is as it was is taken to be unchanged.
func (s *sizeStore) Replace(objects []any, _ string) error {
	m := s.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	type objectKey struct {
		in   *namespace
		hash uint64
	}
	present := map[objectKey]bool{}
	for _, item := range objects {
		object := item.(*sized)
		n, key := m.namespace(object.Metadata.Namespace), m.hash(object.Metadata.Name)
		present[objectKey{n, key}] = true
		if n.objects(s.resource).sizes[key] != object.bytes {
			s.resize(n, key, object.bytes)
		}
	}
	for name, n := range m.namespaces {
		if s.namespace != "" && s.namespace != name {
			continue
		}
		for key := range n.objects(s.resource).sizes {
			if !present[objectKey{n, key}] {
				s.resize(n, key, 0)
			}
		}
	}
	s.listed.Store(true)
	return nil
}
