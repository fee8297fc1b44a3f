package index

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

// Bytes is how much the Cache holds.
func (c *Cache) Bytes() (bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cached := range c.entries.Items() {
		bytes += cached.Value().bytes
	}
	return bytes
}

// use stands for a search whose index has 100 KiB for each leaf. It reports whether the index had to be built.
func use(t *testing.T, c *Cache, uid types.UID, leaves int64) (built bool) {
	t.Helper()
	k := key{uid: uid}
	e := c.entry(k)
	for e.bytes < leaves*100<<10 {
		built = true
		if err := c.resize(k, e, e.bytes+100<<10); err != nil || c.Bytes() > c.limit {
			t.Fatalf("growing %s gave %v, and the cache holds %d bytes", uid, err, c.Bytes())
		}
	}
	return built
}

func TestNewIndexesReplaceOneThatWasPopular(t *testing.T) {
	c := New(1 << 20)
	for range 50 {
		use(t, c, "popular", 6)
	}
	for round := range 3 {
		for _, uid := range []types.UID{"a", "b"} {
			if built := use(t, c, uid, 3); built != (round == 0) {
				t.Errorf("round %d: %s was built: %t", round, uid, built)
			}
		}
	}
}

func TestTheIndexThatWasSearchedLongestAgoIsEvicted(t *testing.T) {
	c := New(1 << 20)
	for _, uid := range []types.UID{"a", "b", "b", "c", "a", "d"} {
		use(t, c, uid, 3)
	}
	if use(t, c, "a", 3) || use(t, c, "c", 3) || !use(t, c, "b", 3) {
		t.Error("want b evicted, and no other")
	}
}

func TestAnEvictedIndexMayNotGrow(t *testing.T) {
	c, k := New(1<<20), key{uid: "a"}
	use(t, c, k.uid, 6)
	evicted := c.entry(k)
	use(t, c, "b", 6)
	c.entry(k) // Another search starts a new entry under the same key.
	if err := c.resize(k, evicted, 700<<10); !errors.Is(err, errEvicted) {
		t.Errorf("got %v", err)
	}
}
