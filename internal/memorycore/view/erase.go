package view

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Erase takes out of a View's capture the values that were deleted, redacted or retracted since in one of its sources.
// Source is that source now, or nil if it does not exist. An entry that was only updated keeps its value.
func Erase(v *v1alpha1.View, held *v1alpha1.Capture, spec v1alpha1.ViewSource, source Source) error {
	if slices.Contains(held.Awaited, spec.Name) {
		if source == nil {
			return nil
		}
		markArrived(held, spec, source)
	}
	then, _ := SourceBasis(*held.Basis, spec.Name)
	if source != nil {
		switch id, version := source.Identity(); {
		case id != then.ID:
			source = nil // the one that was captured is gone, and another has its name
		case version == then.Version && !WasRestored(v):
			// A source that is still at the captured version has deleted nothing. But the source of a restored View
			// may have been restored to an earlier version, and have reached this one again by a delete.
			return nil
		}
	}
	for i, entry := range held.Entries {
		if entry.Source != spec.Name || entry.Erased {
			continue
		}
		alive, err := survives(entry, then, source, v.Spec.Budget)
		if err != nil {
			return err
		}
		if !alive {
			held.Entries[i] = withoutValue(entry)
		}
	}
	return nil
}

func withoutValue(entry v1alpha1.Entry) v1alpha1.Entry {
	return v1alpha1.Entry{Source: entry.Source, Key: entry.Key, MemoryID: entry.MemoryID, Erased: true}
}

func survives(entry v1alpha1.Entry, then v1alpha1.SourceBasis, source Source, budget *v1alpha1.Budget) (bool, error) {
	if source == nil {
		return false, nil
	}
	item, found, err := source.Read(entry.Key)
	if found && item.Message != nil {
		if entry.Clipped && item.Message.Redacted {
			item = clip(item, budget)
		}
		now := encode(entry.Source, item)
		same := now.Content == entry.Content && now.JSON == entry.JSON && now.MetadataJSON == entry.MetadataJSON
		return !now.Redacted || same && sameJSON(now.Metadata, entry.Metadata), nil
	}
	// A memory with a key gets its old id back when it is created again.
	return found && item.MemoryID == entry.MemoryID && item.Created <= then.Version, err
}

// sameJSON ignores the spelling, which the API server changes.
func sameJSON(a, b []byte) bool {
	x, _ := value.Canonical(a) // absent JSON gives nil
	y, _ := value.Canonical(b)
	return bytes.Equal(x, y)
}

// MayHaveDeleted reports whether an entity may have had an erasure between two states of its head.
// Commits that were folded in between cannot be seen, and so count as deletes.
func MayHaveDeleted(before, after *v1alpha1.State) bool {
	return journal.ArchivedSequence(after) > before.Sequence || journal.LastErasure(after.Journal) > before.Sequence
}

// IsCurrent reports whether a View's status has a capture of its current spec.
func IsCurrent(v *v1alpha1.View) bool {
	return v.Status.Basis != nil && v.Status.Basis.ViewRevision == v.Generation
}

// IsKept reports whether a View is in the mode Once and has made its one capture.
func IsKept(v *v1alpha1.View) bool { return v.Spec.Mode == v1alpha1.ViewOnce && IsCurrent(v) }

// HasText reports whether a capture has an entry of a source that is not erased.
func HasText(c v1alpha1.Capture, source string) bool {
	return slices.ContainsFunc(c.Entries, func(e v1alpha1.Entry) bool { return e.Source == source && !e.Erased })
}

// DescribeErased says what a capture has lost to Erase, and is empty if it is complete.
func DescribeErased(c v1alpha1.Capture) string {
	lost := slices.DeleteFunc(slices.Clone(c.Entries), func(e v1alpha1.Entry) bool { return !e.Erased })
	if len(lost) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d entries were deleted from their sources since the capture, "+
		"the first being %q of the source %q; change the spec, or create the View again, for a new capture",
		len(lost), len(c.Entries), lost[0].Key, lost[0].Source)
}
