// Package index keeps search indexes of entities in memory, and moves each to the Snapshot that is searched.
package index

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// Cache holds the indexes of the entities that were searched last. It is safe for concurrent use.
type Cache struct {
	limit int64

	mu      sync.Mutex
	entries *lru.Cache
	bytes   int64
}

// key has the UID, since a restored entity keeps its id.
type key struct {
	store.Ref
	uid types.UID
}

type entry struct {
	// turn is a lock on follower that a caller can give up waiting for.
	turn chan struct{}
	follower
	// tooLargeAt is the size of the entity when its index last outgrew the cache, or 0.
	tooLargeAt int64

	// The Cache's lock guards these.
	bytes   int64
	evicted bool
}

// entryBytes is what an entry with an empty index takes.
const entryBytes = 1024

var errTooLarge = errors.New("the index is larger than the cache")

// New returns a Cache that holds about limit bytes.
func New(limit int64) *Cache {
	c := &Cache{limit: limit}
	c.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) {
		e := value.(*entry)
		c.bytes -= e.bytes
		e.evicted = true
	})
	return c
}

// Bytes is about how much the Cache holds.
func (c *Cache) Bytes() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

// Search returns the best hits among the items or messages of a Snapshot, exactly as they are in it.
// For an item, a hit's key is its id and the position its CreatedSequence; for a message both are its index.
// A nil filter searches everything. The filter runs under no lock, and may read the Snapshot.
func (c *Cache) Search(ctx context.Context, snapshot *store.Snapshot, query string, limit int, keep search.Filter) ([]search.Hit, error) {
	if query == "" {
		return nil, nil
	}
	ranking, err := c.rank(ctx, snapshot, query)
	if errors.Is(err, errTooLarge) {
		ranking, err = scan(ctx, snapshot, query)
	}
	if err != nil {
		return nil, err
	}
	return ranking.Top(limit, keep)
}

func (c *Cache) rank(ctx context.Context, snapshot *store.Snapshot, query string) (search.Ranking, error) {
	e := c.entry(key{store.RefOf(snapshot.Head), snapshot.Head.GetUID()})
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return search.Ranking{}, ctx.Err()
	}
	// Building it again is worth a try once the entity has shrunk by a quarter.
	if e.tooLargeAt > 0 && snapshot.State.Bytes > e.tooLargeAt*3/4 {
		return search.Ranking{}, errTooLarge
	}
	e.tooLargeAt = 0
	err := e.follow(ctx, snapshot, func(bytes int64) error {
		if entryBytes+bytes > c.limit {
			return errTooLarge
		}
		c.weigh(e, entryBytes+bytes)
		return nil
	})
	if errors.Is(err, errTooLarge) {
		e.follower, e.tooLargeAt = follower{}, snapshot.State.Bytes
		c.weigh(e, entryBytes)
	}
	if err != nil {
		return search.Ranking{}, err
	}
	return e.index.Rank(query), nil
}

func (c *Cache) entry(k key) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found, ok := c.entries.Get(k); ok {
		return found.(*entry)
	}
	e := &entry{turn: make(chan struct{}, 1), bytes: entryBytes}
	c.entries.Add(k, e)
	c.grow(entryBytes)
	return e
}

// weigh is called as an index grows, so that others make room before it is complete.
func (c *Cache) weigh(e *entry, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !e.evicted {
		growth := bytes - e.bytes
		e.bytes = bytes
		c.grow(growth)
	}
}

func (c *Cache) grow(bytes int64) {
	for c.bytes += bytes; c.bytes > c.limit && c.entries.Len() > 0; {
		c.entries.RemoveOldest()
	}
}
