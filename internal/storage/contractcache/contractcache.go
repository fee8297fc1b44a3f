// Package contractcache fetches ContentContracts, keeps them compiled, and limits how many checks
// and compilations each namespace runs at once.
package contractcache

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
)

const (
	// maxBytes has room for the largest contract, and for about a thousand ordinary ones.
	maxBytes = contract.MaxBytes + 16<<20
	// entryBytes is the weight of an entry apart from its checks.
	entryBytes = 4 << 10
)

// Cache is safe for concurrent use.
type Cache struct {
	informed, live client.Reader
	// compiled is keyed by UID alone, because a contract's spec never changes.
	compiled *otter.Cache[types.UID, compilation]
	// Compiling has its own turns, so that a controller which needs a contract never waits behind writers' checks.
	compiling, checking *turns
}

// compilation keeps a failure too, since finding it again would cost as much as the first time.
type compilation struct {
	contract *contract.Contract
	err      error
}

func weigh(_ types.UID, c compilation) uint32 {
	if c.err != nil {
		return entryBytes
	}
	return entryBytes + uint32(c.contract.Bytes())
}

// New returns a Cache that reads from an informer where a stale answer is harmless, and from the API server otherwise.
func New(informed, live client.Reader) *Cache {
	// One namespace's checks leave half of the processors to everything else.
	concurrentChecks := max(runtime.GOMAXPROCS(0)/2, 1)
	return &Cache{
		informed: informed, live: live, compiling: newTurns(1), checking: newTurns(concurrentChecks),
		compiled: otter.Must(&otter.Options[types.UID, compilation]{MaximumWeight: maxBytes, Weigher: weigh}),
	}
}

// AwaitTurn returns once a request in the namespace may check values or admit a contract. The caller must call end.
func (c *Cache) AwaitTurn(ctx context.Context, namespace string) (end func(), err error) {
	return c.checking.await(ctx, namespace)
}

// For returns those that exist of the contracts which a Memories uses.
// One that is being deleted still serves a collection that has pinned it, but no other.
func (c *Cache) For(
	ctx context.Context, namespace string, state *v1alpha1.State, spec v1alpha1.MemoriesSpec,
) (memories.Contracts, error) {
	pins := memories.Pins(state)
	find := func(ref v1alpha1.ContractReference, name string) (*contract.Contract, error) {
		key := types.NamespacedName{Namespace: namespace, Name: name}
		isRef := func(pin v1alpha1.PinnedContract) bool { return contract.Reference(pin) == ref }
		pinned := slices.ContainsFunc(pins, isRef)
		if pinned {
			// The informer may be stale, so its answer counts only if it is exactly what was pinned.
			compiled, _, err := c.get(ctx, c.informed, key)
			if err == nil && slices.Contains(pins, compiled.Pin()) {
				return compiled, nil
			}
		}
		compiled, deleting, err := c.get(ctx, c.live, key)
		if err != nil || deleting && !pinned {
			return nil, client.IgnoreNotFound(err)
		}
		return compiled, nil
	}
	return memories.LoadContracts(memories.NeededContracts(state, spec), find)
}

// get returns a compiled contract, and whether it is being deleted.
func (c *Cache) get(ctx context.Context, from client.Reader, key client.ObjectKey) (*contract.Contract, bool, error) {
	var object v1alpha1.ContentContract
	if err := from.Get(ctx, key, &object); err != nil {
		return nil, false, err
	}
	compiled, err := c.Compile(ctx, &object)
	return compiled, object.DeletionTimestamp != nil, err
}

// Compile compiles a stored contract once.
func (c *Cache) Compile(ctx context.Context, object *v1alpha1.ContentContract) (*contract.Contract, error) {
	if known, found := c.compiled.GetIfPresent(object.UID); found {
		return known.contract, known.err
	}
	end, err := c.compiling.await(ctx, object.Namespace)
	if err != nil {
		return nil, err
	}
	defer end()
	// Whoever had the turn before may have compiled the same contract.
	known, found := c.compiled.GetIfPresent(object.UID)
	if !found {
		known.contract, known.err = contract.Compile(object.Spec)
		c.compiled.Set(object.UID, known)
	}
	return known.contract, known.err
}

// turns is a semaphore for each namespace. The cost of one check or compilation is bounded, but a tenant could
// start many at once. Limiting their number bounds the memory and the processors that one tenant takes.
type turns struct {
	perNamespace int

	mu sync.Mutex
	// byNamespace has only the namespaces in which someone has a turn or waits for one.
	byNamespace map[string]*namespaceTurns
}

type namespaceTurns struct {
	*semaphore.Weighted
	callers int // those who have a turn or wait for one
}

func newTurns(perNamespace int) *turns {
	return &turns{perNamespace: perNamespace, byNamespace: map[string]*namespaceTurns{}}
}

// await returns once it is the caller's turn, in the order of arrival. The caller must then call end.
func (t *turns) await(ctx context.Context, namespace string) (end func(), err error) {
	own := t.addCallers(namespace, 1)
	if err := own.Acquire(ctx, 1); err != nil {
		t.addCallers(namespace, -1)
		return nil, fmt.Errorf("waiting behind other contract checks in namespace %q: %w", namespace, err)
	}
	return func() {
		own.Release(1)
		t.addCallers(namespace, -1)
	}, nil
}

// addCallers makes a namespace's semaphore for its first caller, and drops it after the last.
func (t *turns) addCallers(namespace string, count int) *namespaceTurns {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.byNamespace[namespace]
	if own == nil {
		own = &namespaceTurns{Weighted: semaphore.NewWeighted(int64(t.perNamespace))}
		t.byNamespace[namespace] = own
	}
	own.callers += count
	if own.callers == 0 {
		delete(t.byNamespace, namespace)
	}
	return own
}
