package health_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin"
)

func fixedUpdates(from, count int) []v1alpha1.Request {
	requests := make([]v1alpha1.Request, count)
	for i := range requests {
		requests[i] = v1alpha1.Request{
			Operation: &v1alpha1.Operation{ContextID: strings.Repeat("c", 250), Position: fmt.Sprintf("%0250d", from+i)},
			Changes: []v1alpha1.Change{
				{Action: v1alpha1.ActionUpdate, Key: "a", Value: &v1alpha1.Value{Content: fmt.Sprintf("Version %04d", from+i)}},
			},
		}
	}
	return requests
}

func (s *site) plugin(stdin string, args ...string) string {
	s.Helper()
	var out, said strings.Builder
	streams := genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: &said}
	if plugin.Run(s.Context(), "test", append(args, "--kubeconfig", s.kubectl.Kubeconfig), streams) != 0 {
		s.Fatal(said.String())
	}
	return out.String()
}

func TestAnEntityFullOfReceiptsSaysSoAndItsWayOutWorks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kubectl.Run("patch", "memories", "alice", "--type=merge", "-p", `{"spec":{"history":{"limit":0}}}`)
	s.write(s.alice, creating("a", 1))
	const batch = 500
	var err error
	for sent := 0; err == nil; sent += batch {
		s.awaitFold(s.alice)
		err = s.try(s.alice, fixedUpdates(sent, batch)...)
	}
	const wayOut = "kubectl mnemo get alice -o json | kubectl mnemo import memories/NEW -"
	s.wantRefusal(err, v1alpha1.ReasonTooLarge, "receipt", "--max-entity-bytes", wayOut)
	if refusal.Is(err, v1alpha1.ReasonTooLarge) && strings.Contains(err.Error(), "Delete items") {
		t.Errorf("there is one small item, and the refusal is: %v", err)
	}

	s.plugin(s.plugin("", "get", "alice", "-o", "json"), "import", "memories/fresh", "-")
	if got, want := s.plugin("", "get", "fresh", "a"), "Version 0999"; !strings.Contains(got, want) {
		t.Errorf("the copy has %q, want %q", got, want)
	}
	fresh := s.alice
	fresh.Name = "fresh"
	s.write(fresh, fixedUpdates(2*batch, batch)...)
}
