package webhook

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/archive"
)

// errFinalizers refuses a finalizer on a Page or on a commit's Record.
var errFinalizers = refusal.New(v1alpha1.ReasonForbidden, "metadata.finalizers",
	"would keep deleted text from being erased")

func (s *server) admitPage(ctx context.Context, r *review) error {
	page, old, err := objects[v1alpha1.Page](r)
	switch {
	case err != nil:
		return err
	case s.isManager(r):
		return nil
	case page == nil:
		return s.checkUnused(ctx, r.Namespace, old)
	case old != nil && page.Spec != old.Spec:
		return refusal.New(v1alpha1.ReasonForbidden, "spec", "a Page cannot change")
	case len(page.Finalizers) > 0:
		return errFinalizers
	case old == nil:
		if err := s.authorizeRestore(ctx, r, "spec.subject", page.Spec.Subject); err != nil {
			return err
		}
		if !isIntact(page) {
			return refusal.Invalid("spec", "is not what the Page's name stands for; the backup has been altered")
		}
	}
	return naming.CheckLabels(page.Labels, naming.Labels(page.Spec.Subject))
}

func isIntact(page *v1alpha1.Page) bool {
	_, err := archive.Parse(archive.Blob{Name: page.Name, Data: page.Spec.Data})
	return err == nil && naming.IsPageOf(page.Spec.Subject, page.Name)
}

// checkUnused refuses to delete a Page that a live head uses. An altered Page may go, to make room for its backup.
func (s *server) checkUnused(ctx context.Context, namespace string, page *v1alpha1.Page) error {
	subject := page.Spec.Subject
	head, err := s.Store.Head(ctx, storage.Ref{Kind: subject.Kind, Namespace: namespace, Name: subject.Name})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case head.GetDeletionTimestamp() != nil || naming.Subject(head) != subject || !isIntact(page):
		return nil
	}
	return s.Store.Snapshot(head).CheckUnused(ctx, page.Name)
}
