package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

// written finds the start of a stored text, which names its write and its place in that.
var written = regexp.MustCompile(`text\([^)]+\) \d+`)

// embedded finds the digest of the text that a vector is of.
var embedded = regexp.MustCompile(`"text":"(\d+)","parts"`)

func textOf(record v1alpha1.RecordSpec, place int) string {
	return written.FindString(call{ID: record.Origin.ContextID}.text(place))
}

// checkStored looks at the objects themselves, once the leader has had time to tidy up.
func (w *workload) checkStored(t *testing.T, result outcome) {
	api := testenv.API(t, w.cluster.Config())
	s := storage.New(api, 1<<20)
	testenv.Eventually(t, func() error { return w.checkPages(t, s) })
	testenv.Eventually(t, func() error { return w.checkErased(t, api, result.erased()) })
	for entity, h := range w.own.handles {
		if _, err := h.Verify(t.Context()); err != nil {
			t.Errorf("verifying %s: %v", entities[entity], err)
		}
	}
}

func (w *workload) checkPages(t *testing.T, s *storage.Store) error {
	ctx, used := t.Context(), sets.New[string]()
	for entity, name := range entities {
		ref := storage.Ref{Kind: v1alpha1.KindMemories, Namespace: w.namespace, Name: name}
		if isTranscript(entity) {
			ref.Kind = v1alpha1.KindTranscript
		}
		head, err := s.Head(ctx, ref)
		if err != nil {
			return err
		}
		if state := head.GetState(); state.Vectors == nil || journal.AwaitsVectors(state) {
			return fmt.Errorf("%s lacks vectors", name)
		}
		for page, err := range s.UncachedSnapshot(head).Pages(ctx) {
			if err != nil {
				return err
			}
			used.Insert(page)
		}
	}
	stored := sets.KeySet(w.cluster.Pages(t, w.namespace))
	if !used.Equal(stored) {
		return fmt.Errorf("Pages missing: %q; left over: %q", sets.List(used.Difference(stored)), sets.List(stored.Difference(used)))
	}
	return nil
}

// erased holds the texts that were deleted, redacted or retracted later.
func (o outcome) erased() sets.Set[string] {
	texts := sets.New[string]()
	for _, records := range o.records {
		items, messages := sets.New[string](), sets.New[int64]()
		for _, record := range slices.Backward(records) {
			for _, change := range record.Changes {
				if change.Action == v1alpha1.ActionDelete {
					items.Insert(change.MemoryID)
				} else if items.Has(change.MemoryID) {
					texts.Insert(textOf(record, 0))
				}
			}
			indexes, span := record.Indexes, cmp.Or(record.Range, record.Retracted, &v1alpha1.Range{})
			for i := range span.Count {
				indexes = append(indexes, span.Start+i)
			}
			for place, index := range indexes {
				if messages.Has(index) {
					texts.Insert(textOf(record, place))
				}
			}
			if record.Type != v1alpha1.RecordMessagesAppended {
				messages.Insert(indexes...)
			}
		}
	}
	return texts
}

func (w *workload) checkErased(t *testing.T, api rest.Interface, erased sets.Set[string]) error {
	stored := w.cluster.Pages(t, w.namespace)
	for _, resource := range []string{"memories", "transcripts", "records"} {
		objects, err := api.Get().Namespace(w.namespace).Resource(resource).DoRaw(t.Context())
		if err != nil {
			return err
		}
		stored[resource] = string(objects)
	}
	digests := map[string]string{}
	for text := range erased {
		digests[vector.DigestOf(text+filler).String()] = text
	}
	vectors := 0
	for name, data := range stored {
		for _, match := range embedded.FindAllStringSubmatch(data, -1) {
			if vectors++; digests[match[1]] != "" {
				return fmt.Errorf("the vector of the erased %s is still in %s", digests[match[1]], name)
			}
		}
		for _, text := range written.FindAllString(data, -1) {
			if erased.Has(text) {
				return fmt.Errorf("the erased %s is still in %s", text, name)
			}
		}
	}
	if vectors == 0 {
		return errors.New("no Page has a vector")
	}
	return nil
}
