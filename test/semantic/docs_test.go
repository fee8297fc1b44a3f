package semantic_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

func TestTheExampleOfTheManualFindsItsMemory(t *testing.T) {
	s, page := newSite(t, v1alpha1.KindMemories, v1alpha1.Settings{}), must(os.ReadFile("../../docs/embedder.md"))
	manifest := regexp.MustCompile(`(?s)<<'YAML'\n(.*?)YAML`).FindSubmatch(page)[1]
	kubectl := env.Kubectl(t, s.ref.Namespace)
	kubectl.Apply(strings.ReplaceAll(string(manifest), "robin", s.ref.Name), "--server-side")
	kubectl.Run("wait", "--for=condition=Embedded", "memories/"+s.ref.Name)
	if out := s.plugin("search", "memories/"+s.ref.Name, snacks); !strings.Contains(out, allergy) || strings.Contains(out, "Pedals") {
		t.Errorf("got %s", out)
	}
}
