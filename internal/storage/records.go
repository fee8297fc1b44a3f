package storage

import (
	"context"
	"fmt"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

// WriteRecords creates the Records of some of head's commits. A Record is named by its sequence,
// so writing it again, after a crash, makes no second one. It calls created, concurrently, for each that is new.
func (s *Store) WriteRecords(
	ctx context.Context, head v1alpha1.Head, commits []v1alpha1.Commit, created func(v1alpha1.Commit),
) error {
	return InParallel(ctx, commits, func(ctx context.Context, commit v1alpha1.Commit) error {
		record, err := records.ForCommit(head, commit)
		if err != nil {
			return err
		}
		record = records.Packed(*record)
		record.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Record"}
		fresh, err := s.create(ctx, "records", record)
		if err == nil && !fresh {
			fresh, err = s.replaceIfOther(ctx, record)
		}
		if fresh {
			created(commit)
		}
		return err
	})
}

// replaceIfOther overwrites the stored Record of this name if it is that of another commit. That happens after
// restoring a cluster backup that read the Records later than their head, so that their sequences are used again.
func (s *Store) replaceIfOther(ctx context.Context, record *v1alpha1.Record) (bool, error) {
	var stored v1alpha1.Record
	err := s.get(ctx, record.Namespace, "records", record.Name, &stored)
	if err != nil || stored.Spec.Time.Equal(record.Spec.Time) {
		return false, err
	}
	record.ResourceVersion = stored.ResourceVersion
	err = s.rest.Put().Namespace(record.Namespace).Resource("records").Name(record.Name).Body(record).Do(ctx).Error()
	if err != nil {
		return false, fmt.Errorf("replacing records/%s: %w", record.Name, err)
	}
	logger(ctx).Info("Replaced a Record that a backup took after its head", "record", record.Name)
	return true, nil
}

// RecordsBackward yields the Records of head's folded commits, newest first, until one is missing.
// Each Record tells the name of the one before it, so no list goes through the namespace.
func (s *Store) RecordsBackward(ctx context.Context, head v1alpha1.Head) iter.Seq2[*v1alpha1.Record, error] {
	return func(yield func(*v1alpha1.Record, error) bool) {
		for sequence := journal.ArchivedSequence(head.GetState()); sequence > 0; {
			record := new(v1alpha1.Record)
			err := s.get(ctx, head.GetNamespace(), "records", naming.RecordName(naming.Subject(head), sequence), record)
			if apierrors.IsNotFound(err) || err == nil && record.Spec.Sequence != sequence {
				return
			}
			if !yield(record, err) || err != nil {
				return
			}
			sequence = records.StartSequence(record.Spec)
		}
	}
}
