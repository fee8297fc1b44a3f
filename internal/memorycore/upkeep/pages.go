package upkeep

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// Sweep decides the fate of an entity's unused Pages: those that the root of State does not lead to.
//
// Pages never change. A fold writes new ones in place of those that it touches, and leaves the old ones unused.
// Each Page has the number of the fold that made it in its name. Say that the root is of fold 6, that fold 5 took in
// a delete, and that no sweep has followed yet:
//
//	unused Page                        fate    why
//	the leaf that had the item         Delete  it holds the deleted text
//	the root of fold 4                 Delete  fold 5 did not keep it, so it may hold the text
//	a leaf of fold 2, replaced by 6    Wait    fold 5 kept it, so it is clean, and a reader may still need it
//	the root of fold 5                 Wait    likewise
//	a leaf of fold 7                   Ahead   fold 7 may be about to make it part of the archive
//
// The invariants are these:
//   - A Page in use is never deleted, even when State is stale. A fold keeps only Pages of the root before it, and
//     gives its own a higher number, so an unused Page of the root's fold or an earlier one never comes back into use.
//     Only a restore could bring it back, and the caller checks the head's UID for that.
//   - A Page of a later fold is never given Delete, since a fold creates its Pages before it swaps the root.
//   - Nor is a staged Page that can still commit. The manager must give it up in the head first.
//   - A Page stays for Grace after it was seen to be unused, so that an export can finish, unless it may hold deleted
//     text. Erasure matters more than a reader, which can start again.
type Sweep struct {
	State *v1alpha1.State
	Grace time.Duration
	// Erasing is true until one whole sweep has followed the fold that State.ErasedByFold names.
	Erasing bool
	// Clean holds the Pages that were in use right after that fold. Without it, they lose their grace too.
	Clean sets.Set[string]
}

// Fate is what becomes of an unused Page.
type Fate int

// The fates of unused Pages.
const (
	// Wait is for a Page that a reader of an earlier root may still need.
	Wait Fate = iota
	// Delete is for one that has had its grace, or gets none because it may hold deleted text.
	Delete
	// Ahead is for one of a later fold than the root's. journal.MayComeIntoUse decides about it.
	Ahead
	// GiveUp is for a staged Page whose commit has not come in StagedPatience.
	GiveUp
)

// StagedPatience is longer than the data API works on a write.
const StagedPatience = time.Minute

// FateOf decides about a Page that has been unused for some time.
func (s Sweep) FateOf(page string, unusedFor time.Duration) Fate {
	switch mayCommit := naming.StagedNumber(page) > s.State.Staged; {
	case mayCommit && unusedFor >= StagedPatience:
		return GiveUp
	case mayCommit:
		return Wait
	case naming.FoldNumber(page) > naming.FoldNumber(s.State.Root):
		return Ahead
	case unusedFor >= s.Grace, s.Erasing && s.mayHoldDeletedText(page):
		return Delete
	}
	return Wait
}

func (s Sweep) mayHoldDeletedText(page string) bool {
	// A backup can bring Pages of folds that the restored entity never made. Their numbers say nothing of their text.
	return !s.Clean.Has(page) && (naming.FoldNumber(page) <= s.State.ErasedByFold || s.State.RestoredAt > 0)
}
