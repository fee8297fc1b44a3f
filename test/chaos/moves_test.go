package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

var opposite = map[v1alpha1.Storage]v1alpha1.Storage{v1alpha1.StorageCluster: v1alpha1.StorageBucket, v1alpha1.StorageBucket: v1alpha1.StorageCluster}

// startMoving sends the Memories back and forth for the whole run. With an odd seed, the Transcript is in the bucket.
func (w *workload) startMoving(t *testing.T, seed int) {
	if w.large = seed%2 == 1; w.large {
		w.move(t, len(entities)-1, v1alpha1.StorageBucket)
	}
	ctx, stop := context.WithCancel(t.Context())
	count := make(chan int, 1)
	go func() {
		random, begun := rand.New(rand.NewPCG(uint64(seed), 99)), 0
		asked := []v1alpha1.Storage{v1alpha1.StorageCluster, v1alpha1.StorageCluster}
		for ; ctx.Err() == nil; time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond) {
			// Some come while the last is under way, and call it off.
			if entity := random.IntN(len(asked)); w.setStorage(ctx, entity, opposite[asked[entity]]) == nil {
				asked[entity], begun = opposite[asked[entity]], begun+1
			}
		}
		count <- begun
	}()
	w.stopMoving = func() int {
		stop()
		return <-count
	}
}

// finishMoving moves each Memories once more, which clears away what a frozen leader left, as the census would.
func (w *workload) finishMoving(t *testing.T) {
	begun := w.stopMoving()
	if t.Logf("%d moves were begun", begun); begun < 4 {
		t.Error("that is too few")
	}
	for entity := range len(entities) - 1 {
		w.move(t, entity, opposite[w.awaitMoved(t, entity)])
	}
}

func (w *workload) head(entity int) v1alpha1.Head {
	head := storage.NewHead(v1alpha1.KindMemories)
	if isTranscript(entity) {
		head = storage.NewHead(v1alpha1.KindTranscript)
	}
	head.SetNamespace(w.namespace)
	head.SetName(entities[entity])
	return head
}

func (w *workload) setStorage(ctx context.Context, entity int, to v1alpha1.Storage) error {
	patch := fmt.Appendf(nil, `{"spec":{"storage":%q}}`, to)
	return w.cluster.Client.Patch(ctx, w.head(entity), ctrlclient.RawPatch(types.MergePatchType, patch))
}

func (w *workload) move(t *testing.T, entity int, to v1alpha1.Storage) {
	testenv.Eventually(t, func() error { return w.setStorage(t.Context(), entity, to) })
	if got := w.awaitMoved(t, entity); got != to {
		t.Fatalf("%s has come to rest in the %s, not the %s", entities[entity], got, to)
	}
}

func (w *workload) awaitMoved(t *testing.T, entity int) (at v1alpha1.Storage) {
	testenv.Eventually(t, func() error {
		head := w.head(entity)
		if err := w.cluster.Client.Get(t.Context(), ctrlclient.ObjectKeyFromObject(head), head); err != nil {
			return err
		}
		if at = journal.StorageOf(head.GetState()); head.GetState().Moving {
			return errors.New(entities[entity] + " is still moving")
		}
		return nil
	})
	return at
}
