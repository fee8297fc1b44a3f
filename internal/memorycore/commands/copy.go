package commands

import (
	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/provenance"
)

// LabelOriginal holds the UID of the object that was admitted to run. A restore keeps the label and changes
// the UID, so a copy shows even if it was created while no webhook was configured.
//
// An object has no UID yet when its creation is admitted, so the first later write adds the label: the manager's,
// before it sends the command, or a user's edit. A field of admission would raise the generation instead.
const LabelOriginal = "mnemo.dev/original-uid"

// IsCopy reports whether a stored command is a copy of another, and so must never run.
func IsCopy(c v1alpha1.Command) bool {
	if c.GetAdmission().Copy {
		return true
	}
	if uid, labelled := c.GetLabels()[LabelOriginal]; labelled {
		return uid != string(c.GetUID())
	}
	// A restore drops the status, and the manager marks a copy before it gives it one.
	if c.GetStatus().Order != "" {
		return false
	}
	// The command is new, or its original had no label when it was saved.
	return provenance.IsOwned(c, "admission") || provenance.HasStatusWrite(c) || provenance.HasEarlierWrite(c)
}

// OriginalUID is what a stored command's LabelOriginal must be. It is empty for a copy of an unknown original.
func OriginalUID(c v1alpha1.Command) string {
	if IsCopy(c) {
		return c.GetLabels()[LabelOriginal]
	}
	return string(c.GetUID())
}
