package controller

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// recordsPerList bounds memory, since one Record can be as large as a write.
const recordsPerList = 50

// tidyRecords takes deleted text out of an entity's Records, and leaves the index fit for pruning.
// It lists them only if the index will not do.
func (j janitor) tidyRecords(ctx context.Context, head v1alpha1.Head, e *entity, todo chores) error {
	state, inDoubt := head.GetState(), e.janitor.recordsInDoubt
	// Each Record takes at least one step of the sequence.
	mayHaveSurplus := state.Sequence > int64(records.Limit(head.GetSettings()))
	var err error
	switch {
	case inDoubt, todo.eraseUnfolded, (todo.erase || mayHaveSurplus) && !e.records.Covers(state):
		erase := todo.erase || inDoubt && state.ErasedByFold > 0 || journal.HasDelete(state.Journal)
		err = j.loadRecords(ctx, head, e, erase)
	case todo.erase:
		err = j.eraseByName(ctx, head, e.records.ToErase(journal.ArchivedSequence(state)))
	}
	if err != nil {
		return fmt.Errorf("going through the Records: %w", err)
	}
	e.janitor.recordsInDoubt = false
	e.records.Erased(journal.ArchivedSequence(state))
	return nil
}

// loadRecords reads all of an entity's Records into its index, and erases from them on the way if asked to.
func (j janitor) loadRecords(ctx context.Context, head v1alpha1.Head, e *entity, erase bool) error {
	stored := map[int64]records.Items{}
	for next := ""; ; {
		var list v1alpha1.RecordList
		options := append(ownerOf(head).selector(), client.Limit(recordsPerList), client.Continue(next))
		if err := j.live.List(ctx, &list, options...); err != nil {
			return err
		}
		if erase {
			if err := j.eraseFrom(ctx, head, list.Items); err != nil {
				return err
			}
		}
		for _, record := range list.Items {
			stored[record.Spec.Sequence] = records.Shown(record.Spec)
		}
		if next = list.Continue; next == "" {
			break
		}
	}
	e.records.Load(head.GetState(), stored)
	log.FromContext(ctx).V(1).Info("Listed the Records", "count", len(stored), "erasing", erase)
	return nil
}

func (j janitor) eraseByName(ctx context.Context, head v1alpha1.Head, sequences []int64) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storage.Parallelism)
	for _, sequence := range sequences {
		group.Go(func() error {
			var record v1alpha1.Record
			key := client.ObjectKey{Namespace: head.GetNamespace(), Name: naming.Record(naming.Subject(head), sequence)}
			if err := j.live.Get(ctx, key, &record); err != nil {
				return client.IgnoreNotFound(err)
			}
			return j.eraseFrom(ctx, head, []v1alpha1.Record{record})
		})
	}
	return group.Wait()
}

// eraseFrom takes the text of the items that no longer exist out of some Records.
func (j janitor) eraseFrom(ctx context.Context, head v1alpha1.Head, stored []v1alpha1.Record) (err error) {
	// The items of a Record that is newer than the head would all look deleted.
	if slices.ContainsFunc(stored, func(r v1alpha1.Record) bool { return r.Spec.Sequence > head.GetState().Sequence }) {
		if head, err = j.reread(ctx, head); err != nil {
			return err
		}
	}
	snapshot := j.Store.Snapshot(head)
	for i := range stored {
		record := &stored[i]
		created, err := creationsOf(ctx, snapshot, record)
		if err != nil {
			return err
		}
		if !records.Erase(&record.Spec, created) {
			continue
		}
		delete(record.Annotations, manifest.Annotation) // left by a restore with kubectl apply
		if err := j.client.Update(ctx, record); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// creationsOf returns the creation sequence of each item of a Record that exists.
func creationsOf(ctx context.Context, snapshot *storage.Snapshot, record *v1alpha1.Record) (map[string]int64, error) {
	created := map[string]int64{}
	// A Record that is ahead even of a head which was read after it is from a backup. Its commit is lost,
	// so nothing tells which of its text has been deleted since, and all of it goes.
	if record.Spec.Sequence > snapshot.State.Sequence {
		return created, nil
	}
	for _, change := range record.Spec.Changes {
		if change.Erased {
			continue
		}
		item, found, err := snapshot.Item(ctx, change.MemoryID)
		if err != nil {
			return nil, err
		}
		if found {
			created[item.ID] = item.CreatedSequence
		}
	}
	return created, nil
}

// prune deletes the Records beyond history.limit, but for those that a retained one descends from.
func (j janitor) prune(ctx context.Context, head v1alpha1.Head, e *entity) error {
	state, subject := head.GetState(), naming.Subject(head)
	surplus := records.Surplus(e.records.Sequences(), records.Limit(head.GetSettings()), journal.ArchivedSequence(state))
	if len(surplus) == 0 {
		return nil
	}
	children, err := j.children.of(ctx, ownerOf(head))
	if err != nil {
		return fmt.Errorf("finding the children of Records: %w", err)
	}
	surplus = records.SpareAncestors(subject, surplus, children, state.Journal)

	doomed := make([]metav1.PartialObjectMetadata, len(surplus))
	for i, sequence := range surplus {
		doomed[i].SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Record"))
		doomed[i].Namespace, doomed[i].Name = head.GetNamespace(), naming.Record(subject, sequence)
	}
	if err := j.deleteAll(ctx, doomed); err != nil {
		return fmt.Errorf("pruning Records: %w", err)
	}
	e.records.Pruned(surplus)
	log.FromContext(ctx).V(1).Info("Pruned Records", "count", len(surplus))
	return nil
}
