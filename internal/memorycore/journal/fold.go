package journal

import (
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Entry is an item, message, segment or receipt as the archive holds it.
type Entry struct {
	// Key is printable ASCII that needs no escaping in JSON.
	Key string
	// Value is one line of JSON. In an update, an empty Value removes the key.
	Value string
	// Erase, in an update, means that no Page in use may keep an earlier Value of the key.
	Erase bool
}

// Size is the length of the entry's line in a Page.
func (e Entry) Size() int64 {
	return int64(len(e.Key) + len(e.Value) + len(`["",]`+"\n"))
}

// ETag identifies this version of the entry.
func (e Entry) ETag() string { return value.Digest(e.Key + e.Value)[:16] }

// Unreadable is the error for an entry that passed its Page's digest but makes no sense.
func (e Entry) Unreadable(cause error) error {
	return refusal.New(v1alpha1.ReasonCorrupt, "", "the archive's entry %.60q cannot be read: %v", e.Key, cause)
}

// Latest sorts updates by key and keeps the last of each. An earlier Erase still holds.
func Latest(updates []Entry) []Entry {
	sorted := slices.Clone(updates)
	slices.SortStableFunc(sorted, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	latest := sorted[:0]
	for _, update := range sorted {
		if last := len(latest) - 1; last >= 0 && latest[last].Key == update.Key {
			update.Erase = update.Erase || latest[last].Erase
			latest = latest[:last]
		}
		latest = append(latest, update)
	}
	return latest
}

// ArchivedSequence is the sequence up to which the archive holds the entity.
func ArchivedSequence(state *v1alpha1.State) int64 {
	if len(state.Journal) == 0 {
		return state.Sequence
	}
	return state.Journal[0].StartSequence
}

// NeedsFold reports whether the journal is large, holds a staged commit or text to erase, or has more commits than the
// history limit. The last matters because a Record can be pruned only after its commit is folded.
func NeedsFold(state *v1alpha1.State, historyLimit int) bool {
	overLimit := historyLimit > 0 && len(state.Journal) > historyLimit
	return Size(state.Journal) > foldBytes || len(StagedPages(state)) > 0 || HasErasure(state.Journal) || overLimit
}

// FoldMayWait reports whether a fold that is due may wait a moment for further erasures. A fold that erases rewrites
// a Page on every level of the archive, which costs etcd more than carrying a short journal through a few writes.
func FoldMayWait(state *v1alpha1.State) bool {
	return HasErasure(state.Journal) && Size(state.Journal) <= fullBytes/4 && len(StagedPages(state)) == 0
}

// FoldDueSince is the time of the commit that made the journal need a fold, or false if it needs none.
func FoldDueSince(state *v1alpha1.State, historyLimit int) (time.Time, bool) {
	first := sort.Search(len(state.Journal), func(i int) bool {
		return NeedsFold(&v1alpha1.State{Journal: state.Journal[:i+1]}, historyLimit)
	})
	if first == len(state.Journal) {
		return time.Time{}, false
	}
	return state.Journal[first].Time.Time, true
}

// ApplyFold swaps the root and trims the journal. Between folds a journal only grows,
// so the old root alone proves that its first commits are the ones that were folded.
func ApplyFold(subject v1alpha1.Subject, state *v1alpha1.State, fold v1alpha1.Fold) (*v1alpha1.State, error) {
	if err := checkNextRoot(subject, state, fold.From, fold.Root); err != nil {
		return nil, err
	}
	if fold.Commits < 1 || int(fold.Commits) > len(state.Journal) {
		return nil, refusal.Invalid("", "is not the next fold of a journal of %d commits", len(state.Journal))
	}
	next := *state
	next.Root, next.Journal = fold.Root, state.Journal[fold.Commits:]
	next.Unrecorded, next.FirstExpiry = max(state.Unrecorded, fold.Unrecorded), fold.FirstExpiry
	next.Retracted, next.Bytes = state.Retracted+fold.Retracted, state.Bytes-fold.RetractedBytes
	if HasErasure(state.Journal[:fold.Commits]) {
		next.ErasedByFold = naming.FoldNumber(fold.Root)
	}
	return &next, nil
}

// checkNextRoot refuses a root that was not made from the state's, as the next fold's.
func checkNextRoot(subject v1alpha1.Subject, state *v1alpha1.State, from, root string) error {
	switch err := CheckUsable(state); {
	case err != nil:
		return err
	case from != state.Root || !naming.IsPageOf(subject, root):
		return refusal.New(v1alpha1.ReasonBasisConflict, "from",
			"the root is now %q; fold again from there", state.Root)
	case naming.FoldNumber(root) != naming.FoldNumber(state.Root)+1:
		return refusal.Invalid("", "is not the next fold of a journal of %d commits", len(state.Journal))
	}
	return nil
}

// MayComeIntoUse reports whether a Page that state's root does not refer to may belong to a fold that is under way.
// The state must have been read after the Page was seen.
//
// A fold starts from the current root and needs a commit, so only the very next fold can be under way, and only
// while the journal is not empty, the entity moves or it awaits vectors. Any other Page of a later fold is from a
// backup that read it after its head.
func MayComeIntoUse(state *v1alpha1.State, page string) bool {
	mayFold := len(state.Journal) > 0 || state.Moving || AwaitsVectors(state)
	return mayFold && naming.FoldNumber(page) == naming.FoldNumber(state.Root)+1
}
