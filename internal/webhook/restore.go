package webhook

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// informerTimeout bounds the wait for an informer that is still filling. A restore needs it only for a warning.
const informerTimeout = 5 * time.Second

// restore admits a head that is created with a state.
func (s *server) restore(ctx context.Context, w *headWrite) (*v1alpha1.State, error) {
	kind, name := w.head.EntityKind(), w.head.GetName()
	if err := s.authorizeRestore(ctx, w.review, "state", v1alpha1.Subject{Kind: kind, Name: name}); err != nil {
		return nil, refusal.Add(err, " to restore it, as the role mnemo-restorer has; "+
			"for a new entity, remove state from the manifest")
	}
	if len(w.head.GetRequests()) > 0 {
		return nil, refusal.Invalid("requests", "cannot be part of a restore; send them once it is verified")
	}
	var submitted v1alpha1.State
	if err := decode("state", w.raw.State, &submitted); err != nil {
		return nil, err
	}
	if err := journal.CheckRestoredBytes(&submitted, s.MaxEntityBytes); err != nil {
		return nil, err
	}
	state, err := journal.Restore(kind, name, &submitted)
	if err != nil {
		return nil, err
	}
	others, err := s.siblings(ctx, w.head)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not look for another entity with the id of a restored one")
	}
	w.warn(journal.WarnOfSharedID(state, others)...)
	return state, nil
}

// siblings lists the heads of the same kind and namespace. They are the informer's own, and must not be changed.
func (s *server) siblings(ctx context.Context, head v1alpha1.Head) (heads []v1alpha1.Head, err error) {
	ctx, cancel := context.WithTimeout(ctx, informerTimeout)
	defer cancel()
	var list client.ObjectList = &v1alpha1.TranscriptList{}
	if head.EntityKind() == v1alpha1.KindMemories {
		list = &v1alpha1.MemoriesList{}
	}
	err = s.client.List(ctx, list, client.InNamespace(head.GetNamespace()), client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		heads = append(heads, item.(v1alpha1.Head))
		return nil
	})
	return heads, err
}

// whileUnadmitted is the state after a write to a head that was created without passing admission. Such a head must
// be verified like a restored one. A write that leaves the content alone marks it for that, and any other
// is refused until then, even the manager's.
func (w *headWrite) whileUnadmitted() (*v1alpha1.State, error) {
	marked := journal.Unverified(w.head.GetState())
	if len(w.head.GetRequests()) > 0 || !w.declaresTheSame() {
		return nil, journal.CheckUsable(marked)
	}
	return marked, nil
}
