package upkeep_test

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func journalOf(action v1alpha1.Action) []v1alpha1.Commit {
	return []v1alpha1.Commit{{Sequence: 7, Time: metav1.NewMicroTime(now), Changes: []v1alpha1.CommittedChange{{Action: action}}}}
}

func TestAFoldWaitsLessForRecordsWhenItErases(t *testing.T) {
	for action, patience := range map[v1alpha1.Action]time.Duration{v1alpha1.ActionCreate: 30 * time.Second, v1alpha1.ActionDelete: 5 * time.Second} {
		state := &v1alpha1.State{Journal: journalOf(action)}
		if upkeep.MayFoldUnrecorded(state, patience-1) || !upkeep.MayFoldUnrecorded(state, patience) {
			t.Errorf("a fold of a %s does not wait for %s", action, patience)
		}
	}
}

func TestOnlyErasingFoldsKeepASecondApart(t *testing.T) {
	creates, deletes := &v1alpha1.State{Journal: journalOf(v1alpha1.ActionCreate)}, &v1alpha1.State{Journal: journalOf(v1alpha1.ActionDelete)}
	if got := upkeep.FoldDelay(deletes, 300*time.Millisecond); got != 700*time.Millisecond {
		t.Errorf("the second delete waits for %s", got)
	}
	if upkeep.FoldDelay(creates, 0) != 0 || upkeep.FoldDelay(deletes, now.Sub(time.Time{})) != 0 {
		t.Error("a fold waits that erases nothing, or is the first to erase")
	}
}

func TestACommitRestartsTheQuietPeriodAndAFoldDoesNot(t *testing.T) {
	var timer upkeep.QuietTimer
	head, turns := settled(), 0
	expect := func(at, want int) {
		t.Helper()
		if got := timer.Remaining(head, now.Add(time.Duration(at)*time.Second), func() time.Duration { turns++; return 5 * time.Second }); got != time.Duration(want)*time.Second {
			t.Errorf("after %d seconds, %s remain", at, got)
		}
	}
	expect(0, 60)
	head.State.Journal = journalOf(v1alpha1.ActionCreate)
	expect(10, 60)
	head.State.Journal, head.State.Root = nil, page(5)
	expect(30, 40)
	expect(70, 5)
	expect(75, 0)
	if turns != 1 {
		t.Errorf("%d turns were reserved", turns)
	}
}

func TestThePlanOfACleanup(t *testing.T) {
	failing := func(reason string) conditions.Findings {
		return conditions.Findings{Folding: conditions.Problem{Reason: reason}}
	}
	for name, c := range map[string]struct {
		done  upkeep.Erasure
		found conditions.Findings
		want  upkeep.Cleanup
	}{
		"a folded delete":            {done: upkeep.Erasure{Fold: 2}, want: upkeep.Cleanup{Erase: true, Grace: time.Minute}},
		"a delete about to fold":     {done: upkeep.Erasure{Fold: 3}, want: upkeep.Cleanup{Grace: time.Minute}},
		"a delete that cannot fold":  {upkeep.Erasure{Fold: 3}, failing(conditions.ReasonFoldFailing), upkeep.Cleanup{EraseUnfolded: true}},
		"that delete, once erased":   {upkeep.Erasure{Fold: 3, Unfolded: 7}, failing(conditions.ReasonFoldFailing), upkeep.Cleanup{Grace: time.Minute}},
		"a fold that waits for room": {upkeep.Erasure{Fold: 3, Unfolded: 7}, failing(conditions.ReasonPagesRefused), upkeep.Cleanup{}},
	} {
		head := settled()
		head.State.Journal = journalOf(v1alpha1.ActionDelete)
		if got := c.done.Plan(head, c.found, time.Minute, now); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestARestoredEntityIsCheckedForArrivalsEverMoreRarelyForAnHour(t *testing.T) {
	head, done := settled(), upkeep.Erasure{Fold: 3}
	head.CreationTimestamp, head.State.RestoredAt = metav1.NewTime(now), 1
	var checks []int
	for second := range 2 * 3600 {
		if done.Plan(head, conditions.Findings{}, 0, now.Add(time.Duration(second)*time.Second)).CheckArrivals {
			checks = append(checks, second)
		}
	}
	if len(checks) != 10 || checks[1] != 10 || checks[9] != 2560 {
		t.Errorf("the checks came at %v", checks)
	}
}

func TestAnErasureWaitsOnlyForABacklogOfExpiriesAndNotForLong(t *testing.T) {
	now := time.Unix(1e9, 0)
	state, catalog := &v1alpha1.State{FirstExpiry: value.Timestamp(now.Add(-time.Minute))}, new(records.Catalog)
	deleteSome := func(count int) {
		commit := v1alpha1.Commit{StartSequence: state.Sequence, Sequence: state.Sequence + int64(count), Time: metav1.NewMicroTime(now)}
		commit.Changes = slices.Repeat([]v1alpha1.CommittedChange{{Action: v1alpha1.ActionDelete}}, count)
		state.Journal, state.Sequence = []v1alpha1.Commit{commit}, commit.Sequence
		catalog.Follow(state, state.Journal)
		state.Journal = nil
	}
	waits := func(after time.Duration) bool {
		return upkeep.AwaitsBacklog(state, catalog, conditions.Findings{}, now.Add(after))
	}
	if waits(0) {
		t.Error("it waits with nothing to erase")
	}
	if deleteSome(memories.ExpiryBatch); !waits(0) || waits(30*time.Second) || waits(-time.Hour) {
		t.Error("after a full batch, it should wait while more is due, for 30 seconds")
	}
	if deleteSome(1); waits(0) {
		t.Error("it holds up an ordinary delete")
	}
}
