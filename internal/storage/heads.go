package storage

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
)

// Ref names a head.
type Ref struct {
	Kind            v1alpha1.EntityKind
	Namespace, Name string
}

// RefOf names head.
func RefOf(head v1alpha1.Head) Ref {
	return Ref{Kind: head.EntityKind(), Namespace: head.GetNamespace(), Name: head.GetName()}
}

// address points a request at the head.
func (r Ref) address(request *rest.Request) *rest.Request {
	return request.Namespace(r.Namespace).Resource(r.Kind.Resource()).Name(r.Name)
}

// NewHead returns an empty head of a kind.
func NewHead(kind v1alpha1.EntityKind) v1alpha1.Head {
	if kind == v1alpha1.KindMemories {
		return &v1alpha1.Memories{}
	}
	return &v1alpha1.Transcript{}
}

// CachedHeads lists an informer's heads of a kind, in one namespace or, if that is empty, in all.
// They are the informer's own, and must not be changed.
func CachedHeads(
	ctx context.Context, informers client.Reader, kind v1alpha1.EntityKind, namespace string,
) (heads []v1alpha1.Head, err error) {
	var list client.ObjectList = &v1alpha1.TranscriptList{}
	if kind == v1alpha1.KindMemories {
		list = &v1alpha1.MemoriesList{}
	}
	if err := informers.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		heads = append(heads, item.(v1alpha1.Head))
		return nil
	})
	return heads, err
}

// Head reads the current head.
func (s *Store) Head(ctx context.Context, ref Ref) (v1alpha1.Head, error) {
	return decodeHead(ref, ref.address(s.rest.Get()).Do(ctx))
}

// RecentVersion is a head's resourceVersion in the API server's cache. It may be stale, and costs the same at any size.
func (s *Store) RecentVersion(ctx context.Context, ref Ref) (string, error) {
	var head metav1.PartialObjectMetadata
	request := s.rest.Get().Param("resourceVersion", "0").SetHeader("Accept", metadataOnly)
	err := decode(ref.address(request).Do(ctx), &head)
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
	request := s.rest.Post().Namespace(ref.Namespace).Resource(ref.Kind.Resource())
	return request.Param("fieldManager", Untracked).Body(body), err
}

// Patch is how every write reaches a head. It sends the requests as one write, exactly once,
// and returns the head after it. With a resourceVersion, the write is refused if the head has moved at all.
// A refusal by the webhook is a *refusal.Error.
func (s *Store) Patch(
	ctx context.Context, ref Ref, resourceVersion string, requests []v1alpha1.Request,
) (v1alpha1.Head, error) {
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
	return decodeHead(ref, ref.address(request).Body(body).Do(ctx))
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
