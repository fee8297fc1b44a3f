package health_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
)

const rulesPath = "../../config/prometheus/rules.yaml"

// gather returns Mnemo's samples by name and label values, as in "mnemo_commits_total Memories". A histogram gives its count.
func (s *site) gather() map[string]float64 {
	families, err := ctrlmetrics.Registry.Gather()
	s.must(err)
	samples := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			words := []string{family.GetName()}
			for _, label := range m.GetLabel() {
				words = append(words, label.GetValue())
			}
			key := strings.Join(words, " ")
			if strings.Contains(key, marker) || strings.Contains(key, s.namespace) || strings.Contains(key, "alice") {
				s.Fatalf("a label is not from a fixed set: %s", key)
			}
			if strings.HasPrefix(key, "mnemo_") {
				samples[key] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return samples
}

func (s *site) awaitSample(key string, holds func(float64) bool) {
	s.Helper()
	testenv.Eventually(s, func() error {
		if sample, found := s.gather()[key]; !found || !holds(sample) {
			return fmt.Errorf("%s is %v", key, sample)
		}
		return nil
	})
}

func TestMetricsCountEachCommitOnce(t *testing.T) {
	s := newSite(t)
	before := s.gather()
	fixed := creating("", 0)
	fixed.Operation = &v1alpha1.Operation{ContextID: "run", Position: "1"}
	// Writers that race make the API server call the webhook again, and so do replays and dry runs.
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			if err := s.try(s.alice, creating("", 1), fixed, creating("", 1)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	declared := &v1alpha1.Memories{ObjectMeta: s.named("declared"), Spec: v1alpha1.MemoriesSpec{Items: []v1alpha1.DeclaredItem{{Key: "a", Value: v1alpha1.Value{Content: marker}}}}}
	s.must(env.Client.Create(t.Context(), declared.DeepCopy(), ctrlclient.DryRunAll))
	s.awaitFold(s.alice)
	s.must(env.Client.Create(t.Context(), declared))

	for key, rise := range map[string]float64{
		"mnemo_commits_total Memories":   18,
		"mnemo_record_lag_seconds":       18,
		"mnemo_commits_total Transcript": 0,
	} {
		s.awaitSample(key, func(sample float64) bool { return sample == before[key]+rise })
	}
	stored := float64(s.head(s.alice).GetState().Bytes + declared.State.Bytes)
	s.awaitSample("mnemo_stored_bytes Memories", func(sample float64) bool { return sample == before["mnemo_stored_bytes Memories"]+stored })
	s.wantRefusal(s.try(s.alice, deleting("nothing")), v1alpha1.ReasonTargetNotFound)
	for _, key := range []string{
		"mnemo_refusals_total TargetNotFound memories", "mnemo_admission_duration_seconds memories", "mnemo_page_cache_hits_total", "mnemo_page_cache_bytes",
	} {
		s.awaitSample(key, func(sample float64) bool { return sample > before[key] })
	}
}

func TestAStuckFoldShowsInTheMetricsThatTheAlertsRead(t *testing.T) {
	s := newSite(t)
	makeRoom := s.exhaustPages()
	s.write(s.alice, creating("filler", 100))
	stuck := []string{"mnemo_fold_lag_seconds Memories", "mnemo_entities_failing Folded Memories"}
	for _, key := range stuck {
		s.awaitSample(key, func(sample float64) bool { return sample > 0.2 })
	}
	s.awaitSample("mnemo_largest_journal_bytes Memories", func(sample float64) bool { return sample > 100<<10 })
	makeRoom()
	for _, key := range stuck {
		s.awaitSample(key, func(sample float64) bool { return sample == 0 })
	}

	s.wantRefusal(s.try(s.alice, deleting("nothing")), v1alpha1.ReasonTargetNotFound)
	exported := map[string]bool{}
	for key := range s.gather() {
		exported[strings.Fields(key)[0]] = true
	}
	for _, path := range []string{rulesPath, "../../docs/metrics.md"} {
		content, err := os.ReadFile(path)
		s.must(err)
		for _, name := range regexp.MustCompile(`mnemo_[a-z_]+`).FindAllString(string(content), -1) {
			if !exported[name] {
				t.Errorf("%s names %s, which is not exported", path, name)
			}
		}
	}
}

func TestAlertsFireOnTroubleAndOnlyThen(t *testing.T) {
	t.Parallel()
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		t.Skip("promtool, which comes with Prometheus, is not on the PATH")
	}
	s, dir := &site{T: t}, t.TempDir()
	manifest, err := os.ReadFile(rulesPath)
	s.must(err)
	var rule struct {
		Spec json.RawMessage `json:"spec"`
	}
	s.must(yaml.Unmarshal(manifest, &rule))
	s.must(os.CopyFS(dir, os.DirFS("testdata")))
	s.must(os.WriteFile(filepath.Join(dir, "rules.yaml"), rule.Spec, 0o600))
	if output, err := exec.CommandContext(t.Context(), promtool, "test", "rules", filepath.Join(dir, "alerts.yaml")).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
