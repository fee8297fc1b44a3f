package view

import (
	"fmt"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Erase takes out of a kept capture the values that were deleted since from the source with this name.
// Source is that source now, or nil if it is gone. An entry that was only updated keeps its value.
func Erase(kept *v1alpha1.Capture, name string, source Source) error {
	then, _ := BasisOf(*kept.Basis, name)
	for i, entry := range kept.Entries {
		if entry.Source != name || entry.Erased {
			continue
		}
		alive, err := survives(entry, then, source)
		if err != nil {
			return err
		}
		if !alive {
			kept.Entries[i] = v1alpha1.Entry{Source: name, Key: entry.Key, MemoryID: entry.MemoryID, Erased: true}
		}
	}
	return nil
}

func survives(entry v1alpha1.Entry, then v1alpha1.SourceBasis, source Source) (bool, error) {
	if source == nil {
		return false, nil
	}
	id, version := source.Identity()
	switch {
	case id != then.ID:
		return false, nil
	case version == then.Version, version > then.Version && isMessage(entry):
		return true, nil
	}
	item, found, err := source.Read(entry.Key)
	// A memory with a key gets its old id back when it is created again.
	return found && item.MemoryID == entry.MemoryID && item.Created <= then.Version, err
}

// IsKept reports whether a View has made the one capture that its spec asks for.
func IsKept(v *v1alpha1.View) bool {
	return v.Spec.Mode == v1alpha1.ViewOnce && v.Status.Basis != nil && v.Status.Basis.ViewRevision == v.Generation
}

// DescribeErased says what a capture has lost to Erase, and is empty if it is complete.
func DescribeErased(c v1alpha1.Capture) string {
	erased := slices.DeleteFunc(slices.Clone(c.Entries), func(e v1alpha1.Entry) bool { return !e.Erased })
	if len(erased) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d entries were deleted from their sources since the capture, the first being %q of the source %q; "+
		"change the spec, or create the View again, for a new capture", len(erased), len(c.Entries), erased[0].Key, erased[0].Source)
}
