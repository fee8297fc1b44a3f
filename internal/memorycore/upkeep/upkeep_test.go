package upkeep_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

var now = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

func page(fold int64) string { return naming.PageName(v1alpha1.Subject{}, fold, "") }

// settled is at fold 4, with three Pages.
func settled() *v1alpha1.Memories {
	head := &v1alpha1.Memories{ObjectMeta: metav1.ObjectMeta{UID: "uid"}, State: &v1alpha1.State{Root: page(4), ErasedByFold: 3}}
	head.Status = v1alpha1.HeadStatus{Conditions: make([]metav1.Condition, 1), Settled: new(upkeep.Mark(head, 3, time.Time{}, now))}
	return head
}

func TestAnyChangeUnsettlesAHeadAndSetsItsUrgency(t *testing.T) {
	if head := settled(); !upkeep.IsSettled(head) || upkeep.UrgencyOf(head, now) != upkeep.Marked {
		t.Fatal("the mark does not describe its own head")
	}
	commit := func(at time.Time, action v1alpha1.Action) func(*v1alpha1.Memories) {
		return func(h *v1alpha1.Memories) {
			h.State.Journal = []v1alpha1.Commit{{Sequence: 1, Time: metav1.NewMicroTime(at), Changes: []v1alpha1.CommittedChange{{Action: action}}}}
		}
	}
	for name, c := range map[string]struct {
		change func(*v1alpha1.Memories)
		want   upkeep.Urgency
	}{
		"an old commit":   {commit(now.Add(-time.Hour), v1alpha1.ActionCreate), upkeep.Idle},
		"a recent commit": {commit(now.Add(time.Second), v1alpha1.ActionCreate), upkeep.Interrupted},
		"a delete":        {commit(now.Add(-time.Hour), v1alpha1.ActionDelete), upkeep.Busy},
		"a fold":          {func(h *v1alpha1.Memories) { h.State.Root = page(5) }, upkeep.Idle},
		"an erasing fold": {func(h *v1alpha1.Memories) { h.State.Root, h.State.ErasedByFold = page(5), 5 }, upkeep.Interrupted},
		"another limit":   {func(h *v1alpha1.Memories) { h.Spec.History = &v1alpha1.History{Limit: new(int32(1))} }, upkeep.Idle},
		"a copied status": {func(h *v1alpha1.Memories) { h.UID = "other" }, upkeep.Interrupted},
	} {
		head := settled()
		c.change(head)
		if got := upkeep.UrgencyOf(head, now); upkeep.IsSettled(head) || got != c.want {
			t.Errorf("%s: settled is %v, and the urgency %d", name, upkeep.IsSettled(head), got)
		}
	}
}

func TestAStockMustMatchTheMark(t *testing.T) {
	three, later := upkeep.Tally{Count: 3, Newest: now}, upkeep.Tally{Count: 3, Newest: now.Add(time.Second)}
	for stock, want := range map[upkeep.Stock]bool{
		{Pages: three, Records: three}:                    true,
		{Pages: upkeep.Tally{Count: 2}, Records: three}:   false,
		{Pages: three, Records: later}:                    false,
		{Pages: three, Records: upkeep.Tally{Count: 201}}: false,
	} {
		if stock.Matches(settled()) != want {
			t.Errorf("%+v: want %v", stock, want)
		}
	}
}

func TestAStockIsAbandonedADayAfterItsNewestObject(t *testing.T) {
	var stock upkeep.Stock
	stock.Pages.Add(now)
	stock.Records.Add(now.Add(time.Hour))
	stock.Records.Add(now)
	if stock.IsAbandoned(now.Add(24*time.Hour)) || !stock.IsAbandoned(now.Add(25*time.Hour)) {
		t.Error("the day does not run from the newest object")
	}
}

func TestOnlyPagesThatMayHoldDeletedTextLoseTheirGrace(t *testing.T) {
	for name, c := range map[string]struct {
		fold, restoredAt int64
		erasing          bool
		unusedFor        time.Duration
		want             upkeep.Fate
	}{
		"left by the erasing fold":   {fold: 2, erasing: true, want: upkeep.Delete},
		"the erasing fold's root":    {fold: 3, erasing: true, want: upkeep.Wait},
		"made since":                 {fold: 4, erasing: true, want: upkeep.Wait},
		"perhaps a backup's":         {fold: 4, erasing: true, restoredAt: 1, want: upkeep.Delete},
		"replaced after the erasure": {fold: 2, want: upkeep.Wait},
		"past its grace":             {fold: 2, unusedFor: time.Minute, want: upkeep.Delete},
		"of a later fold":            {fold: 6, unusedFor: time.Minute, want: upkeep.Ahead},
	} {
		state := &v1alpha1.State{Root: page(5), ErasedByFold: 3, RestoredAt: c.restoredAt}
		sweep := upkeep.Sweep{State: state, Grace: time.Minute, Erasing: c.erasing, Clean: sets.New(page(3))}
		if got := sweep.FateOf(page(c.fold), c.unusedFor); got != c.want {
			t.Errorf("%s: got %d", name, got)
		}
	}
}
