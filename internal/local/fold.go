package local

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/store"
)

// Fold moves every commit that a head has made into Pages, however short its journal.
// It tries again while the controller is behind with Records or wins the race to fold.
func (m *Manager) Fold(ctx context.Context, ref store.Ref) error {
	s, err := store.New(m.Config, m.Options.CacheBytes)
	if err != nil {
		return err
	}
	var obstacle error
	err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, readyTimeout, true, func(ctx context.Context) (bool, error) {
		head, err := s.Head(ctx, ref)
		if err != nil {
			return false, err
		}
		if obstacle = checkRecorded(ctx, s, head); obstacle == nil {
			_, obstacle = s.Fold(ctx, head, 0)
		}
		return obstacle == nil, nil
	})
	if err != nil {
		return fmt.Errorf("folding %s %q: %w", ref.Kind, ref.Name, errors.Join(err, obstacle))
	}
	return nil
}

// checkRecorded matters because a commit that leaves the journal can no longer get its Record.
func checkRecorded(ctx context.Context, s *store.Store, head v1alpha1.Head) error {
	for _, commit := range records.Due(head.GetState(), head.GetSettings(), 0) {
		name := naming.Record(naming.Subject(head), commit.Sequence)
		if err := s.REST().Get().Namespace(head.GetNamespace()).Resource("records").Name(name).Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}
