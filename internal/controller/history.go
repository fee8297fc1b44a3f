package controller

import (
	"context"
	"maps"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// recordsPerList bounds memory, since one Record can be as large as a write.
const recordsPerList = 50

// erase takes the text of deleted items out of an entity's Records.
func (j janitor) erase(ctx context.Context, head v1alpha1.Head) error {
	snapshot := j.Store.Snapshot(head)
	for next := ""; ; {
		var list v1alpha1.RecordList
		if err := j.live.List(ctx, &list, append(ownedBy(head), client.Limit(recordsPerList), client.Continue(next))...); err != nil {
			return err
		}
		for _, record := range list.Items {
			if err := j.eraseFrom(ctx, snapshot, &record); err != nil {
				return err
			}
		}
		if next = list.Continue; next == "" {
			return nil
		}
	}
}

func (j janitor) eraseFrom(ctx context.Context, snapshot *store.Snapshot, record *v1alpha1.Record) error {
	if record.Spec.Sequence > journal.Folded(snapshot.State) {
		return nil
	}
	created := map[string]int64{}
	for _, change := range record.Spec.Changes {
		item, found, err := snapshot.Item(ctx, change.MemoryID)
		if err != nil {
			return err
		}
		if found {
			created[item.ID] = item.CreatedSequence
		}
	}
	if !records.Erase(&record.Spec, created) {
		return nil
	}
	delete(record.Annotations, manifest.Annotation) // left by a restore with kubectl apply
	return client.IgnoreNotFound(j.client.Update(ctx, record))
}

// prune deletes the Records beyond history.limit.
func (j janitor) prune(ctx context.Context, head v1alpha1.Head, e *entity, relist bool) error {
	if relist {
		if err := j.relist(ctx, head, e); err != nil {
			return err
		}
	}
	e.mu.Lock()
	surplus := records.Surplus(e.records.UnsortedList(), records.Limit(head.GetSettings()), journal.Folded(head.GetState()))
	e.mu.Unlock()
	surplus, err := j.spareAncestors(ctx, head, surplus)
	if err != nil {
		return err
	}

	doomed := make([]metav1.PartialObjectMetadata, len(surplus))
	for i, sequence := range surplus {
		doomed[i].SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Record"))
		doomed[i].Namespace, doomed[i].Name = head.GetNamespace(), naming.Record(naming.Subject(head), sequence)
	}
	if err := j.deleteAll(ctx, doomed); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.records.Delete(surplus...)
	return nil
}

// spareAncestors takes the Records that a retained one descends from out of the surplus.
func (j janitor) spareAncestors(ctx context.Context, head v1alpha1.Head, surplus []int64) ([]int64, error) {
	if len(surplus) == 0 {
		return nil, nil
	}
	subject := naming.Subject(head)
	var children metav1.PartialObjectMetadataList
	children.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("RecordList"))
	err := j.live.List(ctx, &children, client.InNamespace(head.GetNamespace()), client.MatchingLabels{v1alpha1.LabelParentOwner: naming.Owner(subject)})
	return records.SpareAncestors(subject, surplus, children.Items, head.GetState().Journal), err
}

// relist corrects what is remembered of an entity's Records. Those above the folded sequence may be in the making.
func (j janitor) relist(ctx context.Context, head v1alpha1.Head, e *entity) error {
	stored, err := j.listOwned(ctx, head, "Record")
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.records, func(sequence int64, _ sets.Empty) bool { return sequence <= journal.Folded(head.GetState()) })
	for _, record := range stored {
		if sequence, err := strconv.ParseInt(record.Labels[v1alpha1.LabelSequence], 10, 64); err == nil {
			e.records.Insert(sequence)
		}
	}
	return nil
}
