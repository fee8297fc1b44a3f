package budget

import (
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/records"
)

// slackBytes is what an object may grow by in an exempt write, as when managedFields gains an entry.
const slackBytes = 1024

// Update has the facts that decide whether a write is exempt, which means that it goes through even without room.
type Update struct {
	// Unchanged is true if the spec and the metadata stay as they are.
	Unchanged bool
	// Releases is true if the object only loses finalizers or owners.
	Releases bool
	// Growth is how many bytes the object gains outside its state and kubectl's copy of its manifest.
	Growth int
	// Commits are those that a head gains.
	Commits []v1alpha1.Commit
	// Before and After are a head's settings.
	Before, After v1alpha1.Settings
}

// IsExempt reports whether an update stores nothing, such as a replay, or is a step towards having less.
func (u Update) IsExempt() bool {
	switch {
	case u.Growth > slackBytes:
		return false
	case len(u.Commits) > 0:
		return !slices.ContainsFunc(u.Commits, keepsSomething)
	}
	unprotects := u.Before.DeletionProtection && !u.After.DeletionProtection
	// By half, so that lowering it cannot be made into an endless series of writes.
	halvesHistory := records.Limit(u.Before) > 0 && records.Limit(u.After) <= records.Limit(u.Before)/2
	return u.Unchanged || u.Releases || unprotects || halvesHistory
}

func keepsSomething(commit v1alpha1.Commit) bool {
	keeps := func(c v1alpha1.CommittedChange) bool { return c.Action != v1alpha1.ActionDelete }
	return len(commit.Changes) == 0 || slices.ContainsFunc(commit.Changes, keeps)
}

// OnlyDeletes reports whether a command's changes are all deletes.
func OnlyDeletes(changes []v1alpha1.Change) bool {
	keeps := func(c v1alpha1.Change) bool { return c.Action != v1alpha1.ActionDelete }
	return len(changes) > 0 && !slices.ContainsFunc(changes, keeps)
}

// TakesDeletingCommands reports whether a command that only deletes is let through in a namespace that has no room.
// Unlike a request to a head, a command is an object of its own, so their total size must be bounded.
func (l Limits) TakesDeletingCommands(storedCommands int64) bool { return storedCommands < l.Stored/16 }
