package client

import (
	"errors"

	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/internal/query"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

const defaultCacheBytes = 128 << 20

// A Client is a connection to a cluster that runs Mnemo. It is safe for concurrent use.
// Its handles share a cache of Pages, and their concurrent writes to one entity share patches.
type Client struct {
	config *rest.Config
	// api is for Views, Records and watches. Entities are read and written through store.
	api     rest.Interface
	store   *storage.Store
	senders *senders
	// capturer holds the search indexes, and the sources of WithSource.
	capturer *query.Capturer
	// window is nil outside a window. Whatever is made from a Client calls checkOpen before it acts.
	window *window
}

// An Option configures a [Client].
type Option func(*settings)

type settings struct {
	cacheBytes int64
}

// WithCacheBytes bounds the cache of Pages and, each separately, the search indexes and the creation orders.
// The default is 128 MiB.
func WithCacheBytes(bytes int64) Option {
	return func(s *settings) { s.cacheBytes = bytes }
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
	api, err := storage.Connect(config)
	if err != nil {
		return nil, err
	}
	store := storage.New(api, s.cacheBytes)
	return &Client{
		config: rest.CopyConfig(config), api: api, store: store,
		senders: newSenders(store), capturer: query.New(store, s.cacheBytes),
	}, nil
}
