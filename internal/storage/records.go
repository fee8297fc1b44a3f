package storage

import (
	"context"
	"encoding/json"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

// WriteRecords creates the Records of some of head's commits. A Record is named by its sequence,
// so writing it again, after a crash, makes no second one. It calls created, concurrently, for each that is new.
func (s *Store) WriteRecords(ctx context.Context, head v1alpha1.Head, commits []v1alpha1.Commit, created func(v1alpha1.Commit)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallelism)
	for _, commit := range commits {
		group.Go(func() error {
			record, err := records.ForCommit(head, commit)
			if err != nil {
				return err
			}
			record.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Record"}
			fresh, err := s.create(ctx, "records", record)
			if err == nil && !fresh {
				fresh, err = s.replaceImpostor(ctx, record)
			}
			if fresh {
				created(commit)
			}
			return err
		})
	}
	return group.Wait()
}

// replaceImpostor overwrites a Record of this name that is another commit's.
// A cluster backup has such Records if it read them later than their head.
func (s *Store) replaceImpostor(ctx context.Context, record *v1alpha1.Record) (bool, error) {
	var stored v1alpha1.Record
	err := decode(s.rest.Get().Namespace(record.Namespace).Resource("records").Name(record.Name).Do(ctx), &stored)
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

// create makes an object whose name determines its content, unless it exists.
func (s *Store) create(ctx context.Context, resource string, object metav1.Object) (fresh bool, err error) {
	body, err := json.Marshal(object)
	if err != nil {
		return false, err
	}
	err = s.rest.Post().Namespace(object.GetNamespace()).Resource(resource).SetHeader("Accept", metadataOnly).Body(body).Do(ctx).Error()
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return false, fmt.Errorf("creating %s/%s: %w", resource, object.GetName(), Refused(err))
	}
	if err != nil {
		logger(ctx).V(1).Info("An earlier attempt has created the object", "resource", resource, "created", object.GetName())
	}
	return err == nil, nil
}
