package journal_test

import (
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

var subject = v1alpha1.Subject{Kind: v1alpha1.KindMemories, Name: "alice", ID: "0193a000-0000-7000-8000-000000000000"}

func page(fold int64) string { return naming.PageName(subject, fold, "") }

// stateWith is at fold 4 and has one commit for each action.
func stateWith(actions ...v1alpha1.Action) *v1alpha1.State {
	state := journal.NewState(subject)
	state.Root, state.Sequence, state.Contract = page(4), 10, &v1alpha1.PinnedContract{}
	for _, action := range actions {
		state.Journal = append(state.Journal, v1alpha1.Commit{StartSequence: state.Sequence, Sequence: state.Sequence + 1, Changes: []v1alpha1.CommittedChange{{Action: action}}})
		state.Sequence++
	}
	return state
}

func TestAFoldKeepsLaterCommitsAndAppliesOnce(t *testing.T) {
	fold := v1alpha1.Fold{From: page(4), Root: page(5), Commits: 2}
	state, err := journal.ApplyFold(subject, stateWith("create", "update", "delete"), fold)
	if err != nil || state.Root != page(5) || journal.ArchivedSequence(state) != 12 || state.Sequence != 13 || state.ErasedByFold != 0 {
		t.Fatalf("got %+v, %v", state, err)
	}
	if _, err := journal.ApplyFold(subject, state, fold); !refusal.Is(err, v1alpha1.ReasonBasisConflict) {
		t.Errorf("the same fold again gave %v", err)
	}
	if state, err = journal.ApplyFold(subject, state, v1alpha1.Fold{From: page(5), Root: page(6), Commits: 1}); err != nil || state.ErasedByFold != 6 {
		t.Errorf("folding the delete gave %+v, %v", state, err)
	}
}

func TestADeleteIsFoldedAtOnceAndASmallJournalIsNot(t *testing.T) {
	if !journal.NeedsFold(stateWith("delete"), 200) || journal.NeedsFold(stateWith("create", "update"), 200) {
		t.Error("the wrong journal needs a fold")
	}
}

func TestOnlyAPageOfTheNextFoldOfAJournalMayComeIntoUse(t *testing.T) {
	for fold, want := range map[int64]bool{3: false, 4: false, 5: true, 6: false} {
		if got := journal.MayComeIntoUse(stateWith("create"), page(fold)); got != want {
			t.Errorf("fold %d: got %v", fold, got)
		}
	}
	if journal.MayComeIntoUse(stateWith(), page(5)) {
		t.Error("an empty journal is being folded")
	}
}

func TestARestoredStateIsCheckedAndThenBusy(t *testing.T) {
	restored, err := journal.Restore(subject.Kind, "alice", stateWith("create", "delete"))
	if err != nil || !refusal.Is(journal.CheckUsable(restored), v1alpha1.ReasonBusy) || journal.CheckUsable(journal.Verified(restored)) != nil {
		t.Fatalf("got %+v, %v", restored, err)
	}
	for name, spoil := range map[string]func(*v1alpha1.State){
		"a later format":          func(s *v1alpha1.State) { s.Format = journal.LatestFormat + 1 },
		"another name":            func(s *v1alpha1.State) { s.Name = "bob" },
		"another entity's root":   func(s *v1alpha1.State) { s.Root = naming.PageName(v1alpha1.Subject{}, 4, "") },
		"a gap in the journal":    func(s *v1alpha1.State) { s.Journal[1].StartSequence++ },
		"a journal that is short": func(s *v1alpha1.State) { s.Journal = s.Journal[:1] },
		"no contract":             func(s *v1alpha1.State) { s.Contract = nil },
	} {
		state := stateWith("create", "delete")
		spoil(state)
		if _, err := journal.Restore(subject.Kind, "alice", state); !refusal.Is(err, v1alpha1.ReasonInvalid) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
