package chaos

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// written finds the ID of the write that a stored text comes from.
var written = regexp.MustCompile(`text\(([^)]+)\)`)

// checkStored looks at the objects themselves, once the leader has had time to tidy up.
func (w *workload) checkStored(t *testing.T, result outcome) {
	api := testenv.API(t, w.cluster.Config())
	s := storage.New(api, 1<<20)
	testenv.Eventually(t, func() error { return w.checkPages(t.Context(), s) })
	testenv.Eventually(t, func() error { return w.checkErased(t.Context(), api, result.deleted()) })
	for entity, h := range w.own.handles {
		if _, err := h.Verify(t.Context()); err != nil {
			t.Errorf("verifying %s: %v", entities[entity], err)
		}
	}
}

func (w *workload) checkPages(ctx context.Context, s *storage.Store) error {
	used, stored := sets.New[string](), sets.New[string]()
	for entity, name := range entities {
		ref := storage.Ref{Kind: v1alpha1.KindMemories, Namespace: w.namespace, Name: name}
		if isTranscript(entity) {
			ref.Kind = v1alpha1.KindTranscript
		}
		head, err := s.Head(ctx, ref)
		if err != nil {
			return err
		}
		for page, err := range s.UncachedSnapshot(head).Archive().Pages(ctx) {
			if err != nil {
				return err
			}
			used.Insert(page)
		}
	}
	var pages v1alpha1.PageList
	if err := w.cluster.Client.List(ctx, &pages, ctrlclient.InNamespace(w.namespace)); err != nil {
		return err
	}
	for _, page := range pages.Items {
		stored.Insert(page.Name)
	}
	if !used.Equal(stored) {
		return fmt.Errorf("Pages missing: %q; left over: %q", sets.List(used.Difference(stored)), sets.List(stored.Difference(used)))
	}
	return nil
}

// deleted holds the IDs of the writes whose item was deleted later.
func (o outcome) deleted() sets.Set[string] {
	writes := sets.New[string]()
	for _, records := range o.records {
		gone := sets.New[string]()
		for _, record := range slices.Backward(records) {
			for _, change := range record.Changes {
				if change.Action == v1alpha1.ActionDelete {
					gone.Insert(change.MemoryID)
				} else if gone.Has(change.MemoryID) {
					writes.Insert(record.Origin.ContextID)
				}
			}
		}
	}
	return writes
}

func (w *workload) checkErased(ctx context.Context, api rest.Interface, deleted sets.Set[string]) error {
	for _, resource := range []string{"memories", "pages", "records"} {
		objects, err := api.Get().Namespace(w.namespace).Resource(resource).DoRaw(ctx)
		if err != nil {
			return err
		}
		for _, match := range written.FindAllSubmatch(objects, -1) {
			if deleted.Has(string(match[1])) {
				return fmt.Errorf("%s still hold the deleted %s", resource, match[0])
			}
		}
	}
	return nil
}
