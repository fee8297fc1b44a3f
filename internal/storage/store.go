// Package storage keeps heads, Pages and Records: the tree, and where it is kept.
// Heads and Records are in the API server, and Pages with a Keeper, which is the API server or a bucket.
// The webhook, the controllers and the client all gather their facts through a Store. Store.Patch sends a write,
// a Snapshot reads an entity's content, and Store.SaveFold writes a journal into Pages.
//
// Its subpackages are:
//   - archive, the tree of Pages, which knows nothing of the API server;
//   - bucket, the Keeper of the manager's bucket, which no client links;
//   - contractcache, the manager's cache of compiled ContentContracts;
//   - etcdmeter, which measures what Mnemo makes etcd hold, and admits writes against the budget;
//   - writes, the queue in which concurrent requests for one head share a write.
package storage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"github.com/jellydator/ttlcache/v3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// logger returns the logger that the manager puts in its contexts. A client's context has none, so it logs nothing.
func logger(ctx context.Context) logr.Logger { return logr.FromContextOrDiscard(ctx) }

// Store is a connection to the API server with a cache of Pages. It is safe for concurrent use.
type Store struct {
	rest rest.Interface

	cluster, bucket Keeper

	pages, largePages *pageCache
	cacheBytes        int64
	transfers         *semaphore.Weighted

	headDetour, pageDetour *detour
}

// A pageCache is keyed by namespace too, so that knowing the name of another namespace's Page does not give its
// content. It evicts strictly by last use. The most popular Pages are those that folds replace, and a cache that also
// weighs popularity would keep them and turn away the leaves that a search reads.
type pageCache = ttlcache.Cache[types.NamespacedName, *archive.Node]

func newPageCache(bytes int64) *pageCache {
	weigh := func(item ttlcache.CostItem[types.NamespacedName, *archive.Node]) uint64 {
		return uint64(item.Value.Weight())
	}
	return ttlcache.New(ttlcache.WithMaxCost(uint64(max(bytes, 1)), weigh))
}

// New returns a Store that caches about cacheBytes of Pages, and half as much of large ones.
// The client must come from Connect.
func New(api rest.Interface, cacheBytes int64) *Store {
	s := &Store{
		rest: api, bucket: dataAPIKeeper{api}, transfers: semaphore.NewWeighted(largeTransfers),
		pages: newPageCache(cacheBytes), largePages: newPageCache(cacheBytes / 2), cacheBytes: cacheBytes,
	}
	s.cluster = clusterKeeper{s}
	return s
}

// CachedBytes is how much the cache holds, without the large Pages.
func (s *Store) CachedBytes() (bytes uint64) {
	for _, item := range s.pages.Items() {
		bytes += item.Cost()
	}
	return bytes
}

// CacheStats counts the cache's hits and misses.
func (s *Store) CacheStats() ttlcache.Metrics { return s.pages.Metrics() }

// ConfigMap reads a ConfigMap, which a View can have as a source, and returns its size on the wire too.
func (s *Store) ConfigMap(ctx context.Context, namespace, name string) (corev1.ConfigMap, int, error) {
	var object corev1.ConfigMap
	result := s.rest.Get().AbsPath("/api/v1").Namespace(namespace).Resource("configmaps").Name(name).Do(ctx)
	body, _ := result.Raw() // decode returns its error.
	err := decode(result, &object)
	return object, len(body), err
}

// Contracts loads the contracts that the pins name from the API server. A pin may be nil.
// The manager, which needs them for every write, has package contractcache instead.
func (s *Store) Contracts(
	ctx context.Context, namespace string, pins ...*v1alpha1.PinnedContract,
) (memories.Contracts, error) {
	var refs []v1alpha1.ContractReference
	for _, pin := range pins {
		if pin != nil {
			refs = append(refs, contract.Reference(*pin))
		}
	}
	return memories.LoadContracts(refs, func(_ v1alpha1.ContractReference, name string) (*contract.Contract, error) {
		var object v1alpha1.ContentContract
		err := s.get(ctx, namespace, "contentcontracts", name, &object)
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		compiled, err := contract.Compile(object.Spec)
		if err != nil {
			return nil, fmt.Errorf("ContentContract %q: %w", name, err)
		}
		return compiled, nil
	})
}

func (s *Store) get(ctx context.Context, namespace, resource, name string, into metav1.Object) error {
	return decode(s.rest.Get().Namespace(namespace).Resource(resource).Name(name).Do(ctx), into)
}

func decode(result rest.Result, into metav1.Object) error {
	if err := result.Error(); err != nil {
		return Refused(err)
	}
	body, _ := result.Raw() // its error is the one above
	return json.Unmarshal(body, into)
}

// These spare the server from sending back what it was just sent, or the data of every Page in a list.
const (
	metadataOnly     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	metadataListOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

// create makes an object whose name determines its content, unless it exists.
func (s *Store) create(ctx context.Context, resource string, object metav1.Object) (fresh bool, err error) {
	body, err := json.Marshal(object)
	if err != nil {
		return false, err
	}
	request := s.rest.Post().Namespace(object.GetNamespace()).Resource(resource).SetHeader("Accept", metadataOnly)
	err = request.Body(body).Do(ctx).Error()
	if apierrors.IsAlreadyExists(err) {
		log := logger(ctx).V(1)
		log.Info("An earlier attempt has created the object", "resource", resource, "created", object.GetName())
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("creating %s/%s: %w", resource, object.GetName(), Refused(err))
	}
	return true, nil
}

// parallelism is how many objects one job reads or writes at a time.
const parallelism = 8

// InParallel calls do for a few items at a time. It returns the first error, which also ends the context that do gets.
func InParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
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

// AsRefusal turns any failure of the manager into a refusal for the user on whose behalf it worked.
// Most become Busy, which invites a retry. A missing permission does not, because waiting will not bring it.
func AsRefusal(err error) *refusal.Error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused
	}
	reason, advice := v1alpha1.ReasonBusy, "Mnemo's manager could not finish; try again: "
	if apierrors.IsForbidden(err) {
		reason = v1alpha1.ReasonForbidden
		advice = "Mnemo's manager was refused, and an administrator must put that right: "
	}
	return &refusal.Error{Reason: reason, Message: advice + err.Error()}
}
