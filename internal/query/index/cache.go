// Package index keeps search indexes of entities in memory, and moves each to the Snapshot that is searched.
package index

import (
	"context"
	"errors"
	"iter"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/storage"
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
	storage.Ref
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

var (
	errTooLarge = errors.New("the index is larger than the cache")
	errEvicted  = errors.New("other indexes have pushed this one out of the cache")
)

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

// Query is one search. For an item, the key is its id and the position its CreatedSequence;
// for a message both are its index.
type Query struct {
	Text  string
	Limit int
	// Keep, if set, narrows the search. It runs under no lock, and may read the Snapshot.
	Keep search.Filter
	// Hold, if set, is told how many bytes the search holds outside the Cache, as they grow. Its error ends the search.
	Hold func(bytes int64) error
}

// Search yields the best hits among the items or messages of a Snapshot, exactly as they are in it.
func (c *Cache) Search(ctx context.Context, snapshot *storage.Snapshot, query Query) iter.Seq2[search.Hit, error] {
	return func(yield func(search.Hit, error) bool) {
		if query.Text == "" {
			return
		}
		switch ranking, err := c.rank(ctx, snapshot, query.Text); {
		case errors.Is(err, errTooLarge), errors.Is(err, errEvicted):
			scan(ctx, snapshot, query)(yield)
		case err != nil:
			yield(search.Hit{}, err)
		default:
			ranking.Top(query.Limit, query.Keep)(yield)
		}
	}
}

func (c *Cache) rank(ctx context.Context, snapshot *storage.Snapshot, query string) (search.Ranking, error) {
	e := c.entry(key{storage.RefOf(snapshot.Head), snapshot.Head.GetUID()})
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
		if !c.weigh(e, entryBytes+bytes) {
			// An index that went on growing outside the cache would be counted nowhere.
			return errEvicted
		}
		return nil
	})
	if errors.Is(err, errEvicted) {
		e.follower = follower{}
	}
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
// It reports whether the Cache still has the entry.
func (c *Cache) weigh(e *entry, bytes int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !e.evicted {
		growth := bytes - e.bytes
		e.bytes = bytes
		c.grow(growth)
	}
	return !e.evicted
}

func (c *Cache) grow(bytes int64) {
	for c.bytes += bytes; c.bytes > c.limit && c.entries.Len() > 0; {
		c.entries.RemoveOldest()
	}
}
