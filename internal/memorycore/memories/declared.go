package memories

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// declaredDigest covers a value as the manifest spells it, so that an unchanged entry costs no decoding.
func declaredDigest(v v1alpha1.Value) string {
	return value.Digest(value.Marshal(v))[:16]
}

// redeclaredKeys lists the keys that spec adds, edits or removes.
func redeclaredKeys(state *v1alpha1.State, spec v1alpha1.MemoriesSpec) []string {
	var keys []string
	gone := maps.Clone(state.DeclaredItems)
	for _, item := range spec.Items {
		if state.DeclaredItems[item.Key] != declaredDigest(item.Value) {
			keys = append(keys, item.Key)
		}
		delete(gone, item.Key)
	}
	return slices.AppendSeq(keys, maps.Keys(gone))
}

// declare commits the difference between items and what the state last saw declared, as one batch.
// A declared item never expires, so one that is adopted loses its expiry.
func (w *write) declare(items []v1alpha1.DeclaredItem) error {
	if err := journal.CheckBatch("spec.items", len(items)); err != nil {
		return err
	}
	var effect journal.Effect
	before, after := w.Next.DeclaredItems, make(map[string]string, len(items))
	for i, item := range items {
		if _, twice := after[item.Key]; twice {
			return refusal.At("spec.items", i, refusal.Invalid("key", "%q is declared twice", item.Key))
		}
		after[item.Key] = declaredDigest(item.Value)
		if before[item.Key] == after[item.Key] {
			continue
		}
		id := KeyID(w.Next.ID, item.Key)
		if _, exists := w.items[id]; exists && before[item.Key] == "" {
			w.Warnings = append(w.Warnings,
				fmt.Sprintf("spec.items[%d]: the existing item with key %q now belongs to the manifest", i, item.Key))
		}
		if err := w.declareItem(&effect, i, id, item); err != nil {
			// The refusal names the key too, since an index is hard to find in a long manifest.
			return refusal.At("spec.items", i, refusal.Add(err, fmt.Sprintf(" (item %.253q)", item.Key)))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if old, exists := w.items[KeyID(w.Next.ID, key)]; exists && after[key] == "" {
			w.remove(&effect, len(items), old, "")
		}
	}
	w.Next.DeclaredItems = after
	return refusal.Under("spec.items", w.Commit(effect))
}

func (w *write) declareItem(effect *journal.Effect, index int, id string, item v1alpha1.DeclaredItem) error {
	if err := value.CheckName("key", item.Key); err != nil {
		return err
	}
	v, err := value.DecodeDeclared(item.Value)
	if err != nil {
		return err
	}
	return w.put(effect, index, Item{ID: id, Key: item.Key, Value: v}, "")
}
