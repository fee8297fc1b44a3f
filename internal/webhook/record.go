package webhook

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

func (s *server) admitRecord(ctx context.Context, request admission.Request, v *verdict) error {
	record, old, err := objects[v1alpha1.Record](request)
	if err != nil {
		return err
	}
	if cmp.Or(old, record).Spec.Type != v1alpha1.RecordCustom {
		return s.admitCommitRecord(ctx, request, record, old)
	}
	if old == nil {
		record, err = s.admitCustom(ctx, request, record, v)
	} else {
		record, err = records.Amend(old, record)
	}
	if err != nil {
		return err
	}
	v.set("/spec", record.Spec)
	v.set("/metadata/labels", record.Labels)
	return nil
}

func (s *server) admitCommitRecord(ctx context.Context, request admission.Request, record, old *v1alpha1.Record) error {
	switch {
	case s.isManager(request):
		return nil
	case old != nil && !reflect.DeepEqual(record.Spec, old.Spec):
		return refusal.New(v1alpha1.ReasonForbidden, "spec", "a commit's Record changes only by erasure")
	case record.Spec.Subject == nil:
		return refusal.New(v1alpha1.ReasonForbidden, "spec.type", "must be Custom: only Mnemo writes the Records of commits")
	case len(record.Finalizers) > 0:
		return refusal.New(v1alpha1.ReasonForbidden, "metadata.finalizers", "would keep deleted text from being erased")
	case old == nil:
		if err := s.authorizeRestore(ctx, request, "spec.type", record.Spec.Subject.Kind, record.Spec.Subject.Name); err != nil {
			return refusal.Add(err, " to restore its Records; any other Record must be Custom")
		}
	}
	return records.CheckRestored(record)
}

// admitCustom returns a new Custom Record as it is to be stored.
func (s *server) admitCustom(ctx context.Context, request admission.Request, record *v1alpha1.Record, v *verdict) (*v1alpha1.Record, error) {
	if err := records.CheckCustom(record); err != nil {
		return nil, err
	}
	// Only a backup comes with these. Its Records arrive in any order, so its parent may come later.
	if record.Spec.User != "" || record.Spec.Time != nil {
		resource := v1alpha1.GroupVersion.WithResource("records").GroupResource()
		err := s.authorize(ctx, request, "spec.user", v1alpha1.VerbRestore, resource, record.Name)
		return records.Relabel(record), refusal.Add(err, " to set user or time; leave them out")
	}
	return records.Sign(record, request.UserInfo.Username, s.now()), s.checkParent(ctx, request.Namespace, record.Spec.Parent, v)
}

func (s *server) checkParent(ctx context.Context, namespace, name string, v *verdict) error {
	if name == "" {
		return nil
	}
	var parent metav1.PartialObjectMetadata
	parent.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Record"))
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &parent); !apierrors.IsNotFound(err) {
		return err
	}
	// A commit's Record trails the commit, so a writer can know its name before it exists.
	if _, ofCommit := naming.RecordOwner(name); ofCommit {
		v.warnings = append(v.warnings, fmt.Sprintf("spec.parent: Record %q is not written yet, or was pruned", name))
		return nil
	}
	return refusal.New(v1alpha1.ReasonTargetNotFound, "spec.parent", "no Record %q; create the parent first", name)
}
