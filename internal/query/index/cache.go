// Package index keeps search indexes of entities in memory, and updates each to the Snapshot that is searched.
package index

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/jellydator/ttlcache/v3"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mnemo-operator/mnemo/internal/memorycore/search"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// Cache holds the indexes of the entities that were searched last. It is safe for concurrent use.
type Cache struct {
	limit int64

	// mu makes resize atomic, and guards the bytes of each entry.
	mu sync.Mutex
	// entries evicts strictly by last use. A cache that also weighs popularity would turn a new index away after all
	// the work of building it.
	entries *ttlcache.Cache[key, *entry]
}

// key has the UID, since a restored entity keeps its id.
type key struct {
	storage.Ref
	uid types.UID
}

type entry struct {
	bytes int64
	// lock guards the fields below. Unlike with a mutex, a caller can give up waiting for it.
	lock *semaphore.Weighted
	outlinedIndex
	// tooLargeAt is the size of the entity when its index last outgrew the cache, or 0.
	tooLargeAt int64
}

// entryBytes is what an entry with an empty index takes.
const entryBytes = 1024

var (
	errTooLarge = errors.New("the index is larger than the cache")
	errEvicted  = errors.New("other indexes have pushed this one out of the cache")
)

// New returns a Cache that holds about limit bytes.
func New(limit int64) *Cache {
	weigh := func(item ttlcache.CostItem[key, *entry]) uint64 { return uint64(item.Value.bytes) }
	return &Cache{limit: limit, entries: ttlcache.New(ttlcache.WithMaxCost(uint64(max(limit, 1)), weigh))}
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
		matches, err := c.Match(ctx, snapshot, search.ParseQuery(query.Text), query.Hold)
		if err != nil {
			yield(search.Hit{}, err)
			return
		}
		matches.Top(matches.Corpus, query.Limit, query.Keep)(yield)
	}
}

// Match is the first half of Search, for a caller that ranks several entities together. Hold is as in a Query.
func (c *Cache) Match(
	ctx context.Context, snapshot *storage.Snapshot, terms search.Terms, hold func(bytes int64) error,
) (Matches, error) {
	matches, err := c.lookUp(ctx, snapshot, terms)
	if errors.Is(err, errTooLarge) || errors.Is(err, errEvicted) {
		return scan(ctx, snapshot, terms, hold)
	}
	return Matches{Matches: matches}, err
}

func (c *Cache) lookUp(ctx context.Context, snapshot *storage.Snapshot, terms search.Terms) (search.Matches, error) {
	k := key{storage.RefOf(snapshot.Head), snapshot.Head.GetUID()}
	e := c.entry(k)
	if err := e.lock.Acquire(ctx, 1); err != nil {
		return search.Matches{}, err
	}
	defer e.lock.Release(1)
	// An index that was too large is built again only once the entity has shrunk by a quarter.
	if e.tooLargeAt > 0 && snapshot.State.Bytes > e.tooLargeAt*3/4 {
		return search.Matches{}, errTooLarge
	}
	e.tooLargeAt = 0
	err := e.update(ctx, snapshot, func(bytes int64) error { return c.resize(k, e, entryBytes+bytes) })
	switch {
	case err == nil:
		return e.index.Match(terms), nil
	case errors.Is(err, errEvicted):
		e.outlinedIndex = outlinedIndex{}
	case errors.Is(err, errTooLarge):
		e.outlinedIndex, e.tooLargeAt = outlinedIndex{}, snapshot.State.Bytes
		_ = c.resize(k, e, entryBytes) // It fails only if the entry is not in the cache, where it then weighs nothing.
	}
	return search.Matches{}, err
}

// entry finds or adds the entry of k, and makes it the most recent.
func (c *Cache) entry(k key) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, _ := c.entries.GetOrSet(k, &entry{bytes: entryBytes, lock: semaphore.NewWeighted(1)})
	return cached.Value()
}

// resize is called as an index grows, so that others make room before it is complete.
// It refuses an entry that was evicted, because nothing would count its further growth.
func (c *Cache) resize(k key, e *entry, bytes int64) error {
	if bytes > c.limit {
		return errTooLarge
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if cached := c.entries.Get(k); cached == nil || cached.Value() != e {
		return errEvicted
	}
	e.bytes = bytes
	c.entries.Set(k, e, ttlcache.NoTTL)
	return nil
}
