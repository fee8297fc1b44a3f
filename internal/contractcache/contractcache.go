// Package contractcache fetches ContentContracts and keeps them compiled.
package contractcache

import (
	"context"
	"slices"

	"github.com/maypok86/otter/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

const maxCompiled = 1024

// Cache is safe for concurrent use.
type Cache struct {
	informed, live client.Reader
	// compiled can go by UID because a contract's spec never changes.
	compiled *otter.Cache[types.UID, *contract.Contract]
}

// New returns a Cache that reads from an informer where a stale answer is harmless, and from the API server otherwise.
func New(informed, live client.Reader) *Cache {
	return &Cache{informed, live, otter.Must(&otter.Options[types.UID, *contract.Contract]{MaximumSize: maxCompiled})}
}

// For returns those that exist of the contracts which a Memories uses.
// One that is being deleted still serves a collection that has pinned it, but no other.
func (c *Cache) For(ctx context.Context, namespace string, state *v1alpha1.State, spec v1alpha1.MemoriesSpec) (memories.Contracts, error) {
	builtIn := contract.BuiltIn()
	found := memories.Contracts{contract.Reference(builtIn.Pin()): builtIn}
	pins := memories.Pins(state)
	for _, ref := range memories.NeededContracts(state, spec) {
		if found[ref] != nil || contract.CheckReference(ref) != nil {
			continue
		}
		key := types.NamespacedName{Namespace: namespace, Name: naming.Contract(ref.Key, ref.Version)}
		pinned := slices.ContainsFunc(pins, func(pin v1alpha1.PinnedContract) bool { return contract.Reference(pin) == ref })
		if pinned {
			if compiled, _, err := c.get(ctx, c.informed, key); err == nil && slices.Contains(pins, compiled.Pin()) {
				found[ref] = compiled
				continue
			}
		}
		compiled, deleting, err := c.get(ctx, c.live, key)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil && (pinned || !deleting) {
			found[ref] = compiled
		}
	}
	return found, nil
}

func (c *Cache) get(ctx context.Context, from client.Reader, key types.NamespacedName) (_ *contract.Contract, deleting bool, err error) {
	var object v1alpha1.ContentContract
	if err := from.Get(ctx, key, &object); err != nil {
		return nil, false, err
	}
	compiled, err := c.Compile(&object)
	return compiled, object.DeletionTimestamp != nil, err
}

// Compile compiles a stored contract once.
func (c *Cache) Compile(object *v1alpha1.ContentContract) (*contract.Contract, error) {
	if compiled, found := c.compiled.GetIfPresent(object.UID); found {
		return compiled, nil
	}
	compiled, err := contract.Compile(object.Spec)
	if err == nil {
		c.compiled.Set(object.UID, compiled)
	}
	return compiled, err
}
