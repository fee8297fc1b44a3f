package webhook

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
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
	state, err := journal.Restore(kind, name, &submitted)
	if err != nil {
		return nil, err
	}
	if state, err = s.Places.Assign(w.head.GetSettings(), state); err != nil {
		return nil, err
	}
	if err := s.Places.CheckRestoredBytes(w.head.GetSettings(), state); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, informerTimeout)
	defer cancel()
	others, err := storage.CachedHeads(ctx, s.client, kind, w.Namespace)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not look for another entity with the id of a restored one")
	}
	w.warn(journal.WarnOfSharedID(state, others)...)
	return state, nil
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
