package webhook

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

func (s *server) admitRecord(ctx context.Context, r *review) error {
	record, old, err := objects[v1alpha1.Record](r)
	if err != nil {
		return err
	}
	if cmp.Or(old, record).Spec.Type != v1alpha1.RecordCustom {
		return s.admitCommitRecord(ctx, r, record, old)
	}
	if old == nil {
		record, err = s.admitCustom(ctx, r, record)
	} else {
		record, err = records.Amend(old, record)
	}
	if err != nil {
		return err
	}
	r.set("/spec", record.Spec)
	r.set("/metadata/labels", record.Labels)
	return nil
}

func (s *server) admitCommitRecord(ctx context.Context, r *review, record, old *v1alpha1.Record) error {
	switch {
	case s.isManager(r):
		return nil
	case old != nil && !reflect.DeepEqual(record.Spec, old.Spec):
		return refusal.New(v1alpha1.ReasonForbidden, "spec", "a commit's Record changes only by erasure")
	case record.Spec.Subject == nil:
		return refusal.New(v1alpha1.ReasonForbidden, "spec.type",
			"must be Custom: only Mnemo writes the Records of commits")
	case len(record.Finalizers) > 0:
		return errFinalizers
	case old == nil:
		if err := s.authorizeRestore(ctx, r, "spec.type", *record.Spec.Subject); err != nil {
			return refusal.Add(err, " to restore its Records; any other Record must be Custom")
		}
	}
	return records.CheckRestored(record)
}

// admitCustom returns a new Custom Record as it is to be stored.
func (s *server) admitCustom(ctx context.Context, r *review, record *v1alpha1.Record) (*v1alpha1.Record, error) {
	if err := records.CheckCustom(record); err != nil {
		return nil, err
	}
	// Only a Record from a backup has a user or a time. Its parent is not checked, since it may be restored later.
	if record.Spec.User != "" || record.Spec.Time != nil {
		err := s.authorize(ctx, r, "spec.user", v1alpha1.VerbRestore, mnemoObject("records", record.Name))
		return records.Relabel(record), refusal.Add(err, " to set user or time; leave them out")
	}
	return records.WithCreator(record, r.UserInfo.Username, time.Now()), s.checkParent(ctx, r, record.Spec.Parent)
}

func (s *server) checkParent(ctx context.Context, r *review, name string) error {
	if name == "" {
		return nil
	}
	var parent metav1.PartialObjectMetadata
	parent.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Record"))
	err := s.live.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: name}, &parent)
	if !apierrors.IsNotFound(err) {
		return err
	}
	// A commit's Record is written after the commit, so a writer can know its name before it exists.
	if _, ofCommit := naming.RecordOwner(name); ofCommit {
		r.warn(fmt.Sprintf("spec.parent: Record %q is not written yet, or was pruned", name))
		return nil
	}
	return refusal.New(v1alpha1.ReasonTargetNotFound, "spec.parent", "no Record %q; create the parent first", name)
}
