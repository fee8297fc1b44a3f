package journal

import (
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// An erasure is a delete, a redaction or a retraction: a commit after which some text must be nowhere.

func erases(c v1alpha1.Commit) bool {
	isDelete := func(change v1alpha1.CommittedChange) bool { return change.Action == v1alpha1.ActionDelete }
	return len(c.Redactions) > 0 || c.Retracted != nil || slices.ContainsFunc(c.Changes, isDelete)
}

// LastErasure is the sequence of the last of the commits that has an erasure, or 0 if none has.
func LastErasure(commits []v1alpha1.Commit) int64 {
	for _, c := range slices.Backward(commits) {
		if erases(c) {
			return c.Sequence
		}
	}
	return 0
}

// HasErasure reports whether any of the commits has an erasure.
func HasErasure(commits []v1alpha1.Commit) bool { return slices.ContainsFunc(commits, erases) }

// OnlyErases reports whether a commit erases, and brings no text of its own. No limit on space refuses such a commit.
func OnlyErases(c v1alpha1.Commit) bool {
	keeps := func(change v1alpha1.CommittedChange) bool { return change.Action != v1alpha1.ActionDelete }
	replaces := func(r v1alpha1.CommittedRedaction) bool { return r.Replaced }
	return erases(c) && !slices.ContainsFunc(c.Changes, keeps) && !slices.ContainsFunc(c.Redactions, replaces)
}

// AsksOnlyToErase reports whether OnlyErases will hold for whatever a request commits.
func AsksOnlyToErase(r v1alpha1.Request) bool {
	keeps := func(change v1alpha1.Change) bool { return change.Action != v1alpha1.ActionDelete }
	replaces := func(redaction v1alpha1.Redaction) bool { return redaction.Message != nil }
	return (len(r.Changes) > 0 || ErasesMessages(r)) &&
		!slices.ContainsFunc(r.Changes, keeps) && !slices.ContainsFunc(r.Redact, replaces)
}

// ErasesMessages reports whether a request redacts or retracts, and so needs the verb redact.
func ErasesMessages(r v1alpha1.Request) bool { return len(r.Redact) > 0 || r.Retract != nil }

// Span is the archive keys that are at least From and below To.
type Span struct{ From, To string }

// Holds reports whether key is in the span.
func (s Span) Holds(key string) bool { return s.From <= key && key < s.To }
