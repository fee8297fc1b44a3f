package manifest

import (
	"encoding/json"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// ScrubView takes out of a View's manifest the entries that kubectl edit, or applying a View as it was read, puts there.
func ScrubView(applied string) string {
	var view object
	if json.Unmarshal([]byte(applied), &view) != nil {
		return applied
	}
	fields := len(view)
	delete(view, "status")
	delete(view, "capture")
	delete(view, "restored")
	if len(view) == fields {
		return applied
	}
	view.dropIdentity()
	return value.Armor(value.Marshal(view)) + "\n"
}
