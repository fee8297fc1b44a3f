package mnemotest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/manager"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
)

// Fold moves the commits of a Memories or Transcript from its head into Pages now,
// as the manager would later. The content stays the same and the resourceVersion moves.
func (e *Env) Fold(ctx context.Context, kind v1alpha1.EntityKind, namespace, name string) error {
	installed := e.sandbox().Manager()
	api, err := storage.Connect(installed.Config)
	if err != nil {
		return err
	}
	bucket, err := manager.OpenBucket(ctx, installed.Config, installed.Options)
	if err != nil {
		return err
	}
	store := storage.New(api, installed.Options.CacheBytes)
	store.UseBucket(bucket)
	// This tries again while the controllers are behind with Records, or win the race to fold.
	var obstacle error
	fold := func(ctx context.Context) (done bool, _ error) {
		head, err := store.Head(ctx, storage.Ref{Kind: kind, Namespace: namespace, Name: name})
		if err != nil || len(head.GetState().Journal) == 0 {
			return err == nil, err
		}
		var request v1alpha1.ManagerRequest
		if obstacle = checkRecorded(ctx, api, head); obstacle == nil {
			request.Fold, obstacle = store.SaveFold(ctx, head, 0)
		}
		if obstacle == nil {
			_, obstacle = writes.NewQueue(store).Ask(ctx, head, request)
		}
		return obstacle == nil, nil
	}
	if err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 2*time.Minute, true, fold); err != nil {
		return fmt.Errorf("folding %s %q: %w", kind, name, errors.Join(err, obstacle))
	}
	return nil
}

// checkRecorded matters because a commit that leaves the journal can no longer get its Record.
func checkRecorded(ctx context.Context, api rest.Interface, head v1alpha1.Head) error {
	for _, commit := range records.Due(head.GetState(), head.GetSettings(), 0) {
		name := naming.RecordName(naming.Subject(head), commit.Sequence)
		if err := api.Get().Namespace(head.GetNamespace()).Resource("records").Name(name).Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}
