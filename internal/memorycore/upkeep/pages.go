package upkeep

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
)

// Sweep is what decides the fate of the Pages that a state's root does not refer to.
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
)

// FateOf decides about a Page that has been unused for some time.
//
// Say that fold 5 erased an item, and fold 6 followed. The roots of folds 3 and 4 hold the text and go at once.
// The root of fold 5 does not, and a reader may finish with it.
func (s Sweep) FateOf(page string, unusedFor time.Duration) Fate {
	switch {
	case naming.FoldNumber(page) > naming.FoldNumber(s.State.Root):
		return Ahead
	case unusedFor >= s.Grace, s.Erasing && s.mayHoldDeletedText(page):
		return Delete
	}
	return Wait
}

func (s Sweep) mayHoldDeletedText(page string) bool {
	// A backup can bring Pages of folds that the restored entity never made, whose numbers say nothing about their text.
	return !s.Clean.Has(page) && (naming.FoldNumber(page) <= s.State.ErasedByFold || s.State.RestoredAt > 0)
}
