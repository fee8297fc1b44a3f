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

// informerPatience is how long a warning may hold up a restore while the informer of heads is still filling.
const informerPatience = 5 * time.Second

// restore admits a head that is created with a state.
func (s *server) restore(ctx context.Context, w *headWrite, v *verdict) (*v1alpha1.State, error) {
	if err := s.authorizeRestore(ctx, w.Request, "state", w.head.EntityKind(), w.head.GetName()); err != nil {
		return nil, refusal.Add(err, " to restore it, as the role mnemo-restorer has; for a new entity, remove state from the manifest")
	}
	if len(w.head.GetRequests()) > 0 {
		return nil, refusal.Invalid("requests", "cannot be part of a restore; send them once it is verified")
	}
	var submitted v1alpha1.State
	if err := decode("state", w.raw.State, &submitted, false); err != nil {
		return nil, err
	}
	if err := journal.CheckRestoredBytes(&submitted, s.MaxEntityBytes); err != nil {
		return nil, err
	}
	state, err := journal.Restore(w.head.EntityKind(), w.head.GetName(), &submitted)
	if err != nil {
		return nil, err
	}
	others, err := s.headsBeside(ctx, w.head)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not look for another entity with the id of a restored one")
	}
	v.warnings = append(v.warnings, journal.WarnOfSharedID(state, others)...)
	return state, nil
}

// headsBeside lists the heads of the same kind and namespace. They are the informer's own, and must not be changed.
func (s *server) headsBeside(ctx context.Context, head v1alpha1.Head) (heads []v1alpha1.Head, err error) {
	ctx, cancel := context.WithTimeout(ctx, informerPatience)
	defer cancel()
	var list client.ObjectList = &v1alpha1.TranscriptList{}
	if head.EntityKind() == v1alpha1.KindMemories {
		list = &v1alpha1.MemoriesList{}
	}
	if err := s.client.List(ctx, list, client.InNamespace(head.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		heads = append(heads, item.(v1alpha1.Head))
		return nil
	})
	return heads, err
}

// whileUnadmitted is the state after a write to a head whose creation admission never saw. A write that leaves
// the content alone stores the mark of a restore. Any other has to wait, the manager's own included.
func (w *headWrite) whileUnadmitted() (*v1alpha1.State, error) {
	marked := journal.Unverified(w.head.GetState())
	if len(w.head.GetRequests()) > 0 || !w.declaresTheSame() {
		return nil, journal.CheckUsable(marked)
	}
	return marked, nil
}
