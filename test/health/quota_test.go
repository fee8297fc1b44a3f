package health_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/testing/testenv"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// exhaust leaves no room for objects like probe, until the function that it returns is called.
// It writes the quota's status itself, since the control plane has no controller for that.
func (s *site) exhaust(name string, probe ctrlclient.Object) (makeRoom func()) {
	s.Helper()
	count := func(n string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceName("count/" + name + ".mnemo.dev"): resource.MustParse(n)}
	}
	quota := &corev1.ResourceQuota{ObjectMeta: s.named("limit"), Spec: corev1.ResourceQuotaSpec{Hard: count("1000")}}
	s.must(env.Client.Create(s.Context(), quota))
	setUsed := func(n string) {
		quota.Status = corev1.ResourceQuotaStatus{Hard: count("1000"), Used: count(n)}
		s.must(env.Client.Status().Update(s.Context(), quota))
	}
	setUsed("1000")
	manager := testenv.ClientFor(s, env.Manager.Config)
	testenv.Eventually(s, func() error {
		if err := manager.Create(s.Context(), probe, ctrlclient.DryRunAll); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "exceeded quota") {
			return fmt.Errorf("the quota is not in force: %w", err)
		}
		return nil
	})
	return func() { setUsed("0") }
}

func (s *site) exhaustPages() (makeRoom func()) {
	return s.exhaust("pages", &v1alpha1.Page{ObjectMeta: s.named("probe"), Spec: v1alpha1.PageSpec{Subject: v1alpha1.Subject{Kind: v1alpha1.KindMemories}}})
}

// awaitEvents waits until alice has exactly these Events, each once, given as "<condition> <reason>".
func (s *site) awaitEvents(each ...string) {
	s.Helper()
	want := map[string]int32{}
	for _, event := range each {
		want[event]++
	}
	testenv.Eventually(s, func() error {
		var list eventsv1.EventList
		s.must(env.Client.List(s.Context(), &list, ctrlclient.InNamespace(s.namespace), ctrlclient.MatchingFields{"regarding.name": "alice"}))
		got := map[string]int32{}
		for _, event := range list.Items {
			if strings.Contains(event.Note, marker) {
				s.Fatalf("an Event holds content: %s", event.Note)
			}
			if got[event.Action+" "+event.Reason]++; event.Series != nil {
				got[event.Action+" "+event.Reason] += event.Series.Count - 1
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the Events are %v, want %v", got, want)
		}
		return nil
	})
}

func TestAQuotaOnPagesStopsGrowthUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for i := range 5 {
		s.write(s.alice, creating(fmt.Sprint("old-", i), 3))
	}
	s.write(s.alice, creating("folded", 5))
	s.awaitFold(s.alice)
	makeRoom := s.exhaustPages()
	s.write(s.alice, creating("filler", 130))
	s.await(s.alice, v1alpha1.ConditionReady, "PagesRefused")

	s.wantRefusal(s.try(s.alice, creating("refused", 0)), v1alpha1.ReasonBusy, "exceeded quota", "count/pages.mnemo.dev")
	s.wantItems(7)
	s.must(s.try(s.alice, deleting("old-0")))
	s.wantItems(6)
	s.await(s.alice, v1alpha1.ConditionErased, "PagesRefused")
	s.command("patient", creating("patient", 0))
	s.awaitCommand("patient", "Busy")

	makeRoom()
	s.awaitCommand("patient", "Committed")
	s.must(s.try(s.alice, creating("accepted", 0)))
	s.wantItems(8)
	s.awaitEvents("Ready PagesRefused", "Folded PagesRefused", "Erased PagesRefused", "Ready Serving", "Folded Folding", "Erased Erasing")
	if strings.Contains(env.ManagerLog(t), marker) {
		t.Error("the manager's log holds content")
	}
}

func TestAQuotaOnRecordsCostsAReportedGapAndNoWrite(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	s := newSite(t)
	makeRoom := s.exhaust("records", &v1alpha1.Record{ObjectMeta: s.named("probe"), Spec: v1alpha1.RecordSpec{Type: v1alpha1.RecordCustom}})
	s.must(s.try(s.alice, creating("first", 0)))
	if message := s.await(s.alice, v1alpha1.ConditionRecorded, "RecordsFailing"); !strings.Contains(message, "count/records.mnemo.dev") {
		t.Errorf("the condition says %q", message)
	}
	if _, err := s.client().Recorder(s.namespace, nil).Root(t.Context(), client.Step{}); !apierrors.IsForbidden(err) {
		t.Errorf("a Custom Record: %v", err)
	}
	// The second write meets a full journal, unless the fold has stopped waiting for Records by then.
	s.must(s.try(s.alice, creating("filler", 130)))
	if err := s.try(s.alice, v1alpha1.Request{Operation: &v1alpha1.Operation{ContextID: "run", Position: "1"}}); err != nil {
		s.wantRefusal(err, v1alpha1.ReasonBusy, "exceeded quota", "count/records.mnemo.dev")
	}
	s.must(s.try(s.alice, deleting("first")))
	s.wantItems(1)
	s.awaitFold(s.alice)
	s.must(s.try(s.alice, creating("later", 0)))

	makeRoom()
	name := s.memories().RecordName(4)
	testenv.Eventually(t, func() error {
		_, err := s.client().Records(s.namespace).Get(t.Context(), name)
		return err
	})
	s.await(s.alice, v1alpha1.ConditionRecorded, "Gap")
	if state := s.head(s.alice).GetState(); state.Unrecorded != 3 {
		t.Errorf("the gap ends at %d, want 3", state.Unrecorded)
	}
	s.awaitEvents("Recorded RecordsFailing", "Recorded Gap")
}

func TestAFullEntityTakesDeletesAndThenGrowsAgain(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	s := newSite(t)
	for _, key := range []string{"a", "b", "c"} {
		s.write(s.alice, creating(key, 300))
	}
	s.awaitFold(s.alice)
	s.wantRefusal(s.try(s.alice, creating("d", 300)), v1alpha1.ReasonTooLarge, fmt.Sprint(maxEntityBytes), "Delete items")
	s.command("refused", creating("d", 300))
	s.awaitCommand("refused", "TooLarge")
	s.wantItems(3)
	s.must(s.try(s.alice, deleting("a")))
	s.must(s.try(s.alice, creating("d", 300)))
	s.wantItems(3)
	s.awaitFold(s.alice)
	s.awaitEvents()
}
