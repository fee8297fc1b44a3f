package health_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

func TestCommandsRunOnceAndInOrderAcrossRestarts(t *testing.T) {
	testenv.Slow(t)
	const count = 80
	s := newSite(t)
	s.kubectl.Run("delete", "memories", "alice")
	for i := range count {
		s.command(fmt.Sprint("command-", count-i), v1alpha1.Request{Changes: []v1alpha1.Change{{Action: v1alpha1.ActionCreate, Value: &v1alpha1.Value{Content: fmt.Sprint(i)}}}})
	}
	s.must(env.Client.Create(t.Context(), &v1alpha1.Memories{ObjectMeta: s.named("alice")}))
	for range 2 {
		before := s.head(s.alice).GetState().Sequence
		testenv.Eventually(t, func() error {
			if sequence := s.head(s.alice).GetState().Sequence; sequence == before && sequence < count {
				return errors.New("no further command has run")
			}
			return nil
		})
		env.StopManager(t)
		t.Logf("stopped at sequence %d", s.head(s.alice).GetState().Sequence)
		env.StartManager(t)
	}
	for i := range count {
		s.awaitCommand(fmt.Sprint("command-", count-i), "Committed")
	}
	s.wantItems(count)
	snapshot, err := s.memories().Snapshot(t.Context())
	s.must(err)
	for i, item := range snapshot.Items {
		if item.Content != fmt.Sprint(i) {
			t.Fatalf("item %d is from command %s", i, item.Content)
		}
	}
	s.awaitEvents()
}
