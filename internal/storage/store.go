// Package storage reads and writes heads and Pages through the API server.
// The webhook, the controllers and the client all gather their facts through it.
package storage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"github.com/maypok86/otter/v2"
	"github.com/maypok86/otter/v2/stats"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// logger is the manager's in the webhook and the controllers. A client's context has none, and logs nothing.
func logger(ctx context.Context) logr.Logger { return logr.FromContextOrDiscard(ctx) }

// Ref names a head.
type Ref struct {
	Kind            v1alpha1.EntityKind
	Namespace, Name string
}

// RefOf names head.
func RefOf(head v1alpha1.Head) Ref {
	return Ref{Kind: head.EntityKind(), Namespace: head.GetNamespace(), Name: head.GetName()}
}

// NewHead returns an empty head of a kind.
func NewHead(kind v1alpha1.EntityKind) v1alpha1.Head {
	if kind == v1alpha1.KindMemories {
		return &v1alpha1.Memories{}
	}
	return &v1alpha1.Transcript{}
}

// Store is a connection to the API server with a cache of Pages. It is safe for concurrent use.
type Store struct {
	rest rest.Interface
	// pages is keyed by namespace too, so that knowing a Page's name gives nothing outside its own.
	pages      *otter.Cache[types.NamespacedName, *archive.Node]
	cacheBytes int64
}

// New returns a Store whose cache holds about cacheBytes. The client must come from Connect.
func New(api rest.Interface, cacheBytes int64) *Store {
	pages := otter.Must(&otter.Options[types.NamespacedName, *archive.Node]{
		StatsRecorder: stats.NewCounter(),
		MaximumWeight: uint64(max(cacheBytes, 1)),
		Weigher:       func(_ types.NamespacedName, n *archive.Node) uint32 { return uint32(n.Weight()) },
	})
	return &Store{rest: api, pages: pages, cacheBytes: cacheBytes}
}

// CachedBytes is how much the cache holds.
func (s *Store) CachedBytes() uint64 { return s.pages.WeightedSize() }

// CacheStats counts the cache's hits and misses.
func (s *Store) CacheStats() stats.Stats { return s.pages.Stats() }

// Head reads the current head.
func (s *Store) Head(ctx context.Context, ref Ref) (v1alpha1.Head, error) {
	return decodeHead(ref, s.rest.Get().Namespace(ref.Namespace).Resource(ref.Kind.Resource()).Name(ref.Name).Do(ctx))
}

// RecentVersion is a head's resourceVersion in the API server's cache. It may be stale, and costs the same at any size.
func (s *Store) RecentVersion(ctx context.Context, ref Ref) (string, error) {
	var head metav1.PartialObjectMetadata
	request := s.rest.Get().Param("resourceVersion", "0").SetHeader("Accept", metadataOnly)
	err := decode(request.Namespace(ref.Namespace).Resource(ref.Kind.Resource()).Name(ref.Name).Do(ctx), &head)
	return head.ResourceVersion, err
}

// Untracked is the field manager of a create whose fields need no owner. The webhook drops its entry,
// and the API server skips field tracking on each write to an object that has none.
const Untracked = "mnemo-untracked"

// Create prepares the request that creates head, under ref's name.
func (s *Store) Create(ref Ref, head v1alpha1.Head) (*rest.Request, error) {
	head.SetName(ref.Name)
	head.GetObjectKind().SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(string(ref.Kind)))
	body, err := json.Marshal(head)
	return s.rest.Post().Namespace(ref.Namespace).Resource(ref.Kind.Resource()).Param("fieldManager", Untracked).Body(body), err
}

// Patch sends requests as one write, exactly once, and returns the head after it.
// With a resourceVersion, the write is refused if the head has moved at all.
// A refusal by the webhook is a *refusal.Error.
func (s *Store) Patch(ctx context.Context, ref Ref, resourceVersion string, requests []v1alpha1.Request) (v1alpha1.Head, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch := []operation{{"add", "/requests", requests}}
	if resourceVersion != "" {
		patch = append(patch, operation{"replace", "/metadata/resourceVersion", resourceVersion})
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	// client-go would resend after a 5xx with Retry-After, when the write may have committed.
	request := s.rest.Patch(types.JSONPatchType).MaxRetries(0)
	return decodeHead(ref, request.Namespace(ref.Namespace).Resource(ref.Kind.Resource()).Name(ref.Name).Body(body).Do(ctx))
}

// Ask sends head one request that only the manager may make.
func (s *Store) Ask(ctx context.Context, head v1alpha1.Head, request v1alpha1.ManagerRequest) (v1alpha1.Head, error) {
	request.UID = string(head.GetUID())
	return s.Patch(ctx, RefOf(head), "", []v1alpha1.Request{{Manager: &request}})
}

func decodeHead(ref Ref, result rest.Result) (v1alpha1.Head, error) {
	head := NewHead(ref.Kind)
	if err := decode(result, head); err != nil {
		return nil, err
	}
	if head.GetState() == nil {
		return nil, fmt.Errorf("the API server's answer for %s %q has no state", ref.Kind, ref.Name)
	}
	journal.MarkUnadmitted(head)
	return head, nil
}

func decode(result rest.Result, into metav1.Object) error {
	if err := result.Error(); err != nil {
		return Refused(err)
	}
	body, _ := result.Raw() // its error is the one above
	return json.Unmarshal(body, into)
}

// Refused returns the *refusal.Error that an API error carries, and any other error as it is.
func Refused(err error) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		if refused, ok := refusal.FromStatus(status.ErrStatus); ok {
			return refused
		}
	}
	return err
}

// ConfigMap reads a ConfigMap, which a View can have as a source, and returns its size on the wire too.
func (s *Store) ConfigMap(ctx context.Context, namespace, name string) (object corev1.ConfigMap, bytes int, err error) {
	result := s.rest.Get().AbsPath("/api/v1").Namespace(namespace).Resource("configmaps").Name(name).Do(ctx)
	body, _ := result.Raw() // decode returns its error.
	err = decode(result, &object)
	return object, len(body), err
}
