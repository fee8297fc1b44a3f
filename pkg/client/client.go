package client

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/hosted"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

const defaultCacheBytes = 128 << 20

// A Client is a connection to a cluster that runs Mnemo. It is safe for concurrent use.
// Its handles share a cache of Pages, and their concurrent writes to one entity share patches.
type Client struct {
	// api is for Views, Records and watches. Entities are read and written through store.
	api   rest.Interface
	store *storage.Store
	// writes is a queue of the Client's own, or the way to the manager's.
	writes writes.Submitter
	// capturer holds the search indexes, and the sources of WithSource.
	capturer *query.Capturer
	dataAPI  bool
	// host is nil unless the Client answers a call within the manager.
	host *hosted.Parts
	// window is nil outside a window. Whatever is made from a Client calls checkOpen before it acts.
	window *window
	// These are those of WithLabels and WithAnnotations, or nil. A map itself would make Clients incomparable.
	labels, annotations *k8slabels.Set
	// storage is that of WithStorage.
	storage v1alpha1.Storage
}

// An Option configures a [Client].
type Option func(*settings)

type settings struct {
	cacheBytes int64
	dataAPI    bool
	host       *hosted.Parts
}

// WithCacheBytes bounds the cache of Pages and, each separately, the search indexes and the creation orders.
// The default is 128 MiB.
func WithCacheBytes(bytes int64) Option {
	return func(s *settings) { s.cacheBytes = bytes }
}

// WithDataAPI has the Client work through the manager's data API, by the user's rights on its routes.
//
//   - Writes share commits with those of other processes, and need no patch on the head.
//   - Searches and captures run in the manager, whose indexes are warm.
//   - Any other read needs no access to Pages.
//
// Whatever the data API does not serve to this user, the Client does directly, as it would without this option.
// Even without it, the Pages of an entity in the bucket, and writes that are too large for etcd, go through the API.
func WithDataAPI() Option {
	return func(s *settings) { s.dataAPI = true }
}

// New returns a Client. It sends nothing yet, and needs no closing.
// Unless config sets QPS, requests are not rate-limited on this side.
func New(config *rest.Config, options ...Option) (*Client, error) {
	if config == nil {
		return nil, errors.New("client.New needs a rest.Config")
	}
	s := settings{cacheBytes: defaultCacheBytes}
	for _, option := range options {
		option(&s)
	}
	if h := s.host; h != nil {
		return &Client{api: h.API, store: h.Store, capturer: h.Capturer, writes: h.Writes, host: h}, nil
	}
	api, err := storage.Connect(config)
	if err != nil {
		return nil, err
	}
	store := storage.New(api, s.cacheBytes)
	if s.dataAPI {
		store.AllowDetours()
	}
	return &Client{
		api: api, store: store, capturer: query.New(store, s.cacheBytes), dataAPI: s.dataAPI,
		writes: dataAPIWriter{api: api, store: store, direct: writes.NewQueue(store), onlyLarge: !s.dataAPI},
	}, nil
}

type window struct {
	contextID string
	parent    *window
	closed    atomic.Bool
}

// Window returns a Client for one call, such as an agent's turn, and the function that closes it.
//
// Writes through the window carry contextID in their origin and their [Operation].
// Once it is closed, everything made from it fails with [ErrClosed], windows within it included.
// Writes already begun run to their end, and the entities live on.
func (c *Client) Window(contextID string) (scoped *Client, closeWindow func()) {
	inner := *c
	inner.window = &window{contextID: contextID, parent: c.window}
	return &inner, func() { inner.window.closed.Store(true) }
}

// WithLabels returns a Client that puts labels, such as the end user's name, on each entity, View and Custom Record
// that it creates, forks or restores. It leaves an object that exists alone. [Client.List] and [Client.PlanForget]
// find objects by their labels.
func (c *Client) WithLabels(labels map[string]string) *Client {
	labelled := *c
	labelled.labels = new(k8slabels.Merge(ptr.Deref(c.labels, nil), labels))
	return &labelled
}

// WithAnnotations is [Client.WithLabels] for annotations, such as a conversation's title. No redaction reaches them.
func (c *Client) WithAnnotations(annotations map[string]string) *Client {
	annotated := *c
	annotated.annotations = new(k8slabels.Merge(ptr.Deref(c.annotations, nil), annotations))
	return &annotated
}

// WithStorage returns a Client that sets spec.storage on each entity that it creates, forks or restores, in place of
// what that would have had. It moves no entity that exists. An empty storage changes nothing.
func (c *Client) WithStorage(storage v1alpha1.Storage) *Client {
	placed := *c
	placed.storage = cmp.Or(storage, c.storage)
	return &placed
}

// label gives the Client's labels, annotations and storage to an object that it is about to create.
func (c *Client) label(object metav1.Object) {
	if head, isHead := object.(v1alpha1.Head); isHead && c.storage != "" {
		storage.SetStorage(head, c.storage)
	}
	if c.labels != nil && len(*c.labels) > 0 {
		object.SetLabels(k8slabels.Merge(object.GetLabels(), *c.labels))
	}
	if c.annotations != nil && len(*c.annotations) > 0 {
		object.SetAnnotations(k8slabels.Merge(object.GetAnnotations(), *c.annotations))
	}
}

func (c *Client) checkOpen() error {
	for w := c.window; w != nil; w = w.parent {
		if w.closed.Load() {
			return fmt.Errorf("%w: %q", ErrClosed, w.contextID)
		}
	}
	return nil
}

// contextIDFor returns the contextId to put in a field: the window's, or outside a window the one that was given.
func (c *Client) contextIDFor(field, given string) (string, error) {
	switch {
	case c.window == nil:
		return given, nil
	case given != "" && given != c.window.contextID:
		return "", refusal.Invalid(field, "is %q, but the window's is %q; leave it empty", given, c.window.contextID)
	}
	return c.window.contextID, nil
}

// jsonBody encodes a request's body, whose content has been checked.
func jsonBody(v any) []byte { return []byte(value.Marshal(v)) }
