package storage

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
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

// SetStorage sets a head's spec.storage.
func SetStorage(head v1alpha1.Head, storage v1alpha1.Storage) {
	switch head := head.(type) {
	case *v1alpha1.Memories:
		head.Spec.Storage = storage
	case *v1alpha1.Transcript:
		head.Spec.Storage = storage
	}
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
	direct := func() *rest.Request { return ref.address(s.rest.Get()) }
	viaDataAPI := func() *rest.Request { return ref.InDataAPI(s.rest.Get(), "head") }
	return decodeHead(ref, s.headDetour.read(ctx, direct, viaDataAPI))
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

// CreateWith creates a head with a first write. It changes head, and sends it exactly once.
func (s *Store) CreateWith(
	ctx context.Context, ref Ref, head v1alpha1.Head, requests []v1alpha1.Request,
) (v1alpha1.Head, error) {
	switch head := head.(type) {
	case *v1alpha1.Memories:
		head.Requests = requests
	case *v1alpha1.Transcript:
		head.Requests = requests
	}
	request, err := s.Create(ref, head)
	if err != nil {
		return nil, err
	}
	return decodeHead(ref, SendOnce(ctx, request))
}

// Stored is a head together with the JSON that the API server gave for it.
type Stored struct {
	Head v1alpha1.Head
	JSON []byte
}

// Patch sends the requests as one write, exactly once, and returns the head after it. With a resourceVersion,
// the write is refused if the head has moved at all. A refusal by the webhook is a *refusal.Error.
func (s *Store) Patch(
	ctx context.Context, ref Ref, resourceVersion string, requests []v1alpha1.Request,
) (v1alpha1.Head, error) {
	stored, err := s.PatchStored(ctx, ref, resourceVersion, requests)
	return stored.Head, err
}

// PatchStored is Patch that keeps the answer's JSON.
func (s *Store) PatchStored(
	ctx context.Context, ref Ref, resourceVersion string, requests []v1alpha1.Request,
) (Stored, error) {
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
		return Stored{}, err
	}
	return decodeStored(ref, SendOnce(ctx, ref.address(s.rest.Patch(types.JSONPatchType)).Body(body)))
}

// Admitted is the field manager of a write that the manager has admitted itself.
// The webhook configuration in config/webhook does not call the webhook for those.
const Admitted = "mnemo-admitted"

// Replace stores a head that the manager has admitted itself, unless its resourceVersion is outdated.
// It sends that exactly once.
func (s *Store) Replace(ctx context.Context, ref Ref, admitted []byte) (Stored, error) {
	request := ref.address(s.rest.Put()).Param("fieldManager", Admitted).WarningHandler(rest.NoWarnings{})
	result := SendOnce(ctx, request.Body(admitted))
	// The webhook is called all the same if the manager has another user name than the configuration expects.
	ignored := func(w utilnet.WarningHeader) bool { return w.Text == journal.StateIgnoredWarning }
	if slices.ContainsFunc(result.Warnings(), ignored) {
		return Stored{}, refusal.New(v1alpha1.ReasonForbidden, "state", "was ignored by the webhook")
	}
	return decodeStored(ref, result)
}

func decodeStored(ref Ref, result rest.Result) (Stored, error) {
	head, err := decodeHead(ref, result)
	body, _ := result.Raw() // Its error is the one above.
	return Stored{head, body}, err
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
