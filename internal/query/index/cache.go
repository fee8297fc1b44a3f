// Package index keeps search indexes of entities in memory, and updates each to the Snapshot that is searched.
package index

import (
	"context"
	"errors"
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
	contents
}

// contents is what an index holds of its entity. One with other contents is built anew.
type contents struct {
	language   search.Language
	embeddings bool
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

// Collection is the items or messages of a Snapshot, exactly as they are in it, for one search.
// Hold is told how many bytes a pass of that search holds outside the Cache, as they grow. Its error ends the search.
func (c *Cache) Collection(
	ctx context.Context, snapshot *storage.Snapshot, settings search.Settings, hold func(bytes int64) error,
) search.Collection {
	k := key{storage.RefOf(snapshot.Head), snapshot.Head.GetUID(), contents{settings.Language, settings.Semantic}}
	match := func(lookup search.Lookup) (search.Matches, error) {
		matches, err := c.lookUp(ctx, k, snapshot, lookup)
		if errors.Is(err, errTooLarge) || errors.Is(err, errEvicted) {
			return scan(ctx, snapshot, k.contents, lookup, hold)
		}
		return matches, err
	}
	read := func(key string) (string, error) {
		text, _, err := snapshot.Text(ctx, key)
		return text.Content, err
	}
	return search.Collection{Language: settings.Language, HalfLife: settings.HalfLife, Match: match, Read: read}
}

func (c *Cache) lookUp(
	ctx context.Context, k key, snapshot *storage.Snapshot, lookup search.Lookup,
) (search.Matches, error) {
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
	err := e.update(ctx, snapshot, k.contents, func(bytes int64) error { return c.resize(k, e, entryBytes+bytes) })
	switch {
	case err == nil:
		return e.index.Match(lookup), nil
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
