package conditions_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

var (
	now     = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	corrupt = refusal.New(v1alpha1.ReasonCorrupt, "", "Page a is missing")
	deletes = []v1alpha1.Commit{{Sequence: 1, Changes: []v1alpha1.CommittedChange{{Action: v1alpha1.ActionDelete}}}}
)

// brief lists conditions in their order, as "Ready=False/Corrupt".
func brief(all []metav1.Condition) string {
	var words []string
	for _, c := range all {
		words = append(words, fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason))
	}
	return strings.Join(words, " ")
}

func problem(reason string) conditions.Problem {
	return conditions.Problem{Reason: reason, Message: "why"}
}

func TestAHeadsConditionsFollowItsFindings(t *testing.T) {
	contract, pending := &v1alpha1.PinnedContract{}, &v1alpha1.PendingContract{}
	pending.Key = "next"
	healthy := conditions.OfHead(&v1alpha1.State{Contract: contract}, conditions.Findings{})
	const want = "Ready=True/Serving Folded=True/Folding Recorded=True/Recording ContractSatisfied=True/Satisfied Erased=True/Erasing"
	if got := brief(healthy); got != want {
		t.Fatalf("got %s", got)
	}
	for want, c := range map[string]struct {
		state v1alpha1.State
		found conditions.Findings
	}{
		"Ready=False/Restoring Reconciling=True/Restoring": {state: v1alpha1.State{Restoring: true}},
		"Ready=False/Corrupt Stalled=True/Corrupt":         {found: conditions.Findings{Damage: problem("Corrupt")}},
		"Recorded=False/Gap":                               {state: v1alpha1.State{Unrecorded: 3}},
		"ContractSatisfied=Unknown/Checking":               {state: v1alpha1.State{PendingContract: pending}},
		"ContractSatisfied=False/ContractViolation":        {v1alpha1.State{PendingContract: pending}, conditions.Findings{Scanned: *pending}},
		"Ready=False/FoldFailing Folded=False/FoldFailing Erased=False/FoldFailing Reconciling=True/FoldFailing": {
			v1alpha1.State{Journal: deletes}, conditions.Findings{Folding: problem("FoldFailing")},
		},
		"Ready=False/NamespaceTerminating Folded=False/NamespaceTerminating Stalled=True/NamespaceTerminating": {
			found: conditions.Findings{Terminating: true},
		},
	} {
		c.state.Contract = contract
		var changed []metav1.Condition
		for i, condition := range conditions.OfHead(&c.state, c.found) {
			if i >= len(healthy) || condition != healthy[i] {
				changed = append(changed, condition)
			}
		}
		if got := brief(changed); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestANewLeaderReportsNoRepair(t *testing.T) {
	head := &v1alpha1.Memories{State: &v1alpha1.State{Contract: &v1alpha1.PinnedContract{}}}
	found := conditions.Findings{Terminating: true}
	found.NoteCleanup(true, corrupt)
	found.Erasing = problem("ErasureFailing")
	head.Status.Conditions = conditions.OfHead(head.State, found)
	if got := conditions.Reported(head); got != found {
		t.Errorf("got %+v, want %+v", got, found)
	}
}

func TestAFailedCleanupIsAProblemOnlyIfItErasesOrFindsDamage(t *testing.T) {
	var found conditions.Findings
	if found.NoteCleanup(false, errors.New("timeout")); found != (conditions.Findings{}) {
		t.Errorf("a failed sweep gave %+v", found)
	}
	found.NoteCleanup(false, corrupt)
	found.NoteCleanup(true, errors.New("first"))
	found.NoteCleanup(true, errors.New("second"))
	if found.Damage.Reason != "Corrupt" || found.Erasing.Message != "first" {
		t.Errorf("got %+v", found)
	}
	if found.NoteCleanup(false, nil); found != (conditions.Findings{}) {
		t.Errorf("a success left %+v", found)
	}
}

func TestTheConditionsOfViewsAndContracts(t *testing.T) {
	none := v1alpha1.Capture{}
	for want, got := range map[string][]metav1.Condition{
		"Ready=True/Captured":                              conditions.OfView(1, v1alpha1.Capture{Basis: &v1alpha1.ViewBasis{}}, conditions.Problem{}),
		"Ready=False/Busy Reconciling=True/Busy":           conditions.OfView(1, none, problem("Busy")),
		"Ready=False/TooLarge Stalled=True/TooLarge":       conditions.OfView(1, none, problem("TooLarge")),
		"Ready=False/Restoring Reconciling=True/Restoring": conditions.OfView(1, v1alpha1.Capture{Awaited: []string{"notes"}}, conditions.Problem{}),
		"Ready=True/Compiled":                              conditions.OfContract(nil, ""),
		"Ready=False/InUse":                                conditions.OfContract(nil, "alice"),
		"Stalled=True/Invalid Ready=False/Invalid":         conditions.OfContract(errors.New("no"), "alice"),
		"Ready=False/Deleted":                              conditions.OfDeletedHead(),
	} {
		if brief(got) != want {
			t.Errorf("got %s, want %s", brief(got), want)
		}
	}
}

func TestOtherFiguresAreNotAnotherFailure(t *testing.T) {
	busy := func(message string) conditions.Problem { return conditions.Problem{Reason: "Busy", Message: message} }
	v := &v1alpha1.View{}
	v.Status.Conditions = conditions.OfView(0, v1alpha1.Capture{}, busy("has replaced 1.5 MiB"))
	if !conditions.ViewReports(v, busy("has replaced 12.0 MiB")) || conditions.ViewReports(v, busy("is being restored")) {
		t.Error("the failures are not told apart by their words alone")
	}
	if v.Generation++; conditions.ViewReports(v, busy("has replaced 1.5 MiB")) {
		t.Error("a failure of an earlier spec counts")
	}
}

func TestOnlyANewStatusMovesTheTimeAndOnlyAChangeIsNews(t *testing.T) {
	ready := conditions.InState(v1alpha1.ConditionReady, "Done", "", 1)
	if news := conditions.News(nil, ready); len(news) > 0 {
		t.Errorf("a condition that is true from the start is news: %s", brief(news))
	}
	before := conditions.Date(nil, conditions.InState(v1alpha1.ConditionReconciling, "Busy", "", 1), now.Add(time.Millisecond))
	next := conditions.Date(before, conditions.InState(v1alpha1.ConditionStalled, "Invalid", "", 1), now.Add(time.Hour))
	if brief(next) != "Ready=False/Invalid Stalled=True/Invalid" || before[0].Reason != "Busy" {
		t.Fatalf("got %s after %s", brief(next), brief(before))
	}
	if !next[0].LastTransitionTime.Time.Equal(now) || !next[1].LastTransitionTime.Time.Equal(now.Add(time.Hour)) {
		t.Errorf("got the times %v", next)
	}
	if got := brief(conditions.News(before, next)); got != "Ready=False/Invalid" || len(conditions.News(next, next)) > 0 {
		t.Errorf("got the news %s", got)
	}
}
