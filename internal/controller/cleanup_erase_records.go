package controller

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

// recordsPerList bounds memory, since one Record can be as large as a write.
const recordsPerList = 50

// recordEraser takes deleted text out of one entity's Records, and keeps their records.Catalog fit for pruning.
type recordEraser struct {
	// inDoubt is set while the stored Records may differ from the catalog. A list that succeeds clears it.
	inDoubt bool
}

// erase reads only the Records that the catalog names, and lists them all if the catalog will not do.
func (r *recordEraser) erase(ctx context.Context, p *pass, plan upkeep.Cleanup) (err error) {
	state := p.head.GetState()
	// Each Record takes at least one step of the sequence, so below the limit there is nothing to prune.
	settings := p.head.GetSettings()
	needsCatalog := plan.Erase || state.Sequence > int64(records.Limit(settings)) || records.TTLSeconds(settings) > 0
	switch {
	case r.inDoubt, plan.EraseUnfolded, needsCatalog && !p.records.Covers(state):
		// Records that the catalog did not know may hold the text of any earlier delete.
		erasing := plan.Erase || r.inDoubt && state.ErasedByFold > 0 || journal.HasErasure(state.Journal)
		err = loadRecords(ctx, p, erasing)
	case plan.Erase:
		err = eraseByName(ctx, p, p.records.ToErase(journal.ArchivedSequence(state)))
	}
	if err != nil {
		return fmt.Errorf("going through the Records: %w", err)
	}
	r.inDoubt = false
	p.records.Erased(journal.ArchivedSequence(state))
	return nil
}

// loadRecords reads all of an entity's Records into its catalog, and erases from them on the way if asked to.
func loadRecords(ctx context.Context, p *pass, erasing bool) error {
	stored := map[int64]records.Summary{}
	for next := ""; ; {
		var list v1alpha1.RecordList
		options := append(ownerOf(p.head).selector(), client.Limit(recordsPerList), client.Continue(next))
		if err := p.live.List(ctx, &list, options...); err != nil {
			return err
		}
		if erasing {
			if err := p.eraseFrom(ctx, p.head, list.Items); err != nil {
				return err
			}
		}
		for _, record := range list.Items {
			stored[record.Spec.Sequence] = records.Summarize(record.Spec)
		}
		if next = list.Continue; next == "" {
			break
		}
	}
	p.records.Load(p.head.GetState(), stored)
	log.FromContext(ctx).V(1).Info("Listed the Records", "count", len(stored), "erasing", erasing)
	return nil
}

// eraseByName looks up only the items that were deleted, once for all the Records. One that exists is a new item
// with the same key.
func eraseByName(ctx context.Context, p *pass, sequences []int64) error {
	log.FromContext(ctx).V(1).Info("Erasing from the Records that the catalog names", "count", len(sequences))
	snapshot, deleted := p.Store.Snapshot(p.head), p.records.Deleted()
	existing, err := snapshot.CreationsOf(ctx, deleted.UnsortedList())
	if err != nil {
		return err
	}
	return storage.InParallel(ctx, sequences, func(ctx context.Context, sequence int64) error {
		var record v1alpha1.Record
		name := naming.RecordName(naming.Subject(p.head), sequence)
		if err := p.live.Get(ctx, client.ObjectKey{Namespace: p.key.Namespace, Name: name}, &record); err != nil {
			return client.IgnoreNotFound(err)
		}
		if sequence > snapshot.State.Sequence {
			return p.eraseFrom(ctx, p.head, []v1alpha1.Record{record})
		}
		created := map[string]int64{}
		for _, change := range record.Spec.Changes {
			if since, exists := existing[change.MemoryID]; exists || !deleted.Has(change.MemoryID) {
				created[change.MemoryID] = since
			}
		}
		return p.rewrite(ctx, &record, created)
	})
}

// eraseFrom takes the text of the items that no longer exist out of some Records.
func (d deps) eraseFrom(ctx context.Context, head v1alpha1.Head, stored []v1alpha1.Record) (err error) {
	// The items of a Record that is newer than the head would all look deleted.
	isNewer := func(r v1alpha1.Record) bool { return r.Spec.Sequence > head.GetState().Sequence }
	if slices.ContainsFunc(stored, isNewer) {
		if head, err = d.reread(ctx, head); err != nil {
			return err
		}
	}
	snapshot := d.Store.Snapshot(head)
	for i := range stored {
		created, err := creationsOf(ctx, snapshot, &stored[i])
		if err == nil {
			err = d.rewrite(ctx, &stored[i], created)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rewrite stores a Record without the text of deleted items, if it has any. Created is as for records.Erase.
func (d deps) rewrite(ctx context.Context, record *v1alpha1.Record, created map[string]int64) error {
	if !records.Erase(&record.Spec, created) {
		return nil
	}
	delete(record.Annotations, manifest.Annotation) // a restore with kubectl apply leaves a copy of the text there
	return client.IgnoreNotFound(d.client.Update(ctx, records.Packed(*record)))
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
