package budget_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/budget"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

var limits = budget.Limits{Stored: 1000, Replaced: 1000, Window: 10 * time.Minute}

func TestEachGreedyNamespaceLeavesRoomForTheNext(t *testing.T) {
	for _, c := range []struct {
		step   budget.Usage
		reason v1alpha1.Reason
		flag   string
	}{
		{budget.Usage{Stored: 1}, v1alpha1.ReasonTooLarge, "--etcd-stored-bytes"},
		{budget.Usage{Replaced: 1}, v1alpha1.ReasonBusy, "--etcd-window-bytes"},
	} {
		var now budget.Standing
		for _, want := range []int64{750, 187, 47, 15, 15} {
			var err error
			for now.Own = (budget.Usage{}); ; now = (budget.Standing{Total: now.Total.Plus(c.step), Own: now.Own.Plus(c.step)}) {
				if err = limits.Admit(now, c.step, budget.Writers); err != nil {
					break
				}
			}
			if got := now.Own.Stored + now.Own.Replaced; got != want || !refusal.Is(err, c.reason) || !strings.Contains(err.Error(), c.flag) {
				t.Errorf("stopped at %d with %v, want %d, %s and %s", got, err, want, c.reason, c.flag)
			}
		}
	}
}

func TestDeletingMakesNobodyWaitButDeletingAndWritingAgainDoes(t *testing.T) {
	// The namespace had its whole share of what may be stored, and deleted it all.
	own := budget.Usage{Replaced: 300, Deleted: 750}
	if err := limits.Admit(budget.Standing{Total: own, Own: own}, budget.Usage{Stored: 400}, budget.Writers); err != nil {
		t.Errorf("it is refused: %v", err)
	}
	own.Deleted += 400
	if err := limits.Admit(budget.Standing{Total: own, Own: own}, budget.Usage{Stored: 100}, budget.Writers); !refusal.Is(err, v1alpha1.ReasonBusy) {
		t.Errorf("got %v after a second round, want Busy", err)
	}
	if err := limits.Admit(budget.Standing{Total: own}, budget.Usage{Stored: 300}, budget.Writers); err != nil {
		t.Errorf("another namespace is refused: %v", err)
	}
}

func TestWritesAndDeletesNeverPassTheCeiling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var now budget.Standing
		own := make([]budget.Usage, rapid.IntRange(1, 40).Draw(t, "namespaces"))
		for range 500 {
			who := rapid.IntRange(0, len(own)-1).Draw(t, "namespace")
			size := rapid.Int64Range(0, 300)
			cost := budget.Usage{Stored: size.Draw(t, "stored"), Replaced: size.Draw(t, "replaced")}
			if now.Own = own[who]; rapid.IntRange(0, 9).Draw(t, "deletes") == 9 {
				cost = budget.Usage{Stored: -now.Own.Stored, Deleted: now.Own.Stored}
			} else if limits.Admit(now, cost, budget.Writers) != nil {
				continue
			}
			now.Total, own[who] = now.Total.Plus(cost), own[who].Plus(cost)
			if now.Total.Held() > 2250 || own[who].Held() > 1500 || own[who].Stored > 750 {
				t.Fatalf("the standing is %+v", now)
			}
		}
	})
}

func TestViewsReplaceAQuarterOfTheLimitInAWindowAndNeverStop(t *testing.T) {
	start := time.Unix(1e9, 0)
	var paidUntil, last time.Time
	var replaced int64
	for now := start; now.Sub(start) < limits.Window; now = now.Add(time.Second) {
		if budget.CheckViewPace(paidUntil, now) == nil {
			paidUntil, last, replaced = limits.PayForView(paidUntil, now, 5), now, replaced+5
		}
	}
	if idle := start.Add(limits.Window).Sub(last); replaced < 250 || replaced > 270 || idle > 12*time.Second {
		t.Errorf("Views replaced %d of 1000, the last %s before the end", replaced, idle)
	}
}

func TestOnlyAStepTowardsHavingLessIsExempt(t *testing.T) {
	commit := func(actions ...v1alpha1.Action) []v1alpha1.Commit {
		var c v1alpha1.Commit
		for _, action := range actions {
			c.Changes = append(c.Changes, v1alpha1.CommittedChange{Action: action})
		}
		return []v1alpha1.Commit{c}
	}
	history := func(limit int32) v1alpha1.Settings {
		return v1alpha1.Settings{History: &v1alpha1.History{Limit: &limit}}
	}
	protected := v1alpha1.Settings{DeletionProtection: true}
	for name, c := range map[string]struct {
		update budget.Update
		exempt bool
	}{
		"a replay":                         {budget.Update{Unchanged: true}, true},
		"a delete":                         {budget.Update{Commits: commit(v1alpha1.ActionDelete)}, true},
		"a finalizer's release":            {budget.Update{Releases: true}, true},
		"the end of protection":            {budget.Update{Before: protected, Growth: 200}, true},
		"half the history":                 {budget.Update{After: history(100)}, true},
		"a label":                          {budget.Update{Growth: 10}, false},
		"protection":                       {budget.Update{After: protected}, false},
		"a little less history":            {budget.Update{After: history(199)}, false},
		"no history, again":                {budget.Update{Before: history(0), After: history(0)}, false},
		"a receipt alone":                  {budget.Update{Unchanged: true, Commits: commit()}, false},
		"a delete with a create":           {budget.Update{Unchanged: true, Commits: commit(v1alpha1.ActionDelete, v1alpha1.ActionCreate)}, false},
		"a delete with a large annotation": {budget.Update{Commits: commit(v1alpha1.ActionDelete), Growth: 2000}, false},
	} {
		if got := c.update.IsExempt(); got != c.exempt {
			t.Errorf("%s: exempt is %t", name, got)
		}
	}
}
