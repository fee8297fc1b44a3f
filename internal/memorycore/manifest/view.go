package manifest

import (
	"encoding/json"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// ScrubView takes out of a View's manifest the entries that kubectl edit, or applying a View as it was read, puts there.
func ScrubView(applied string) string {
	var view object
	if json.Unmarshal([]byte(applied), &view) != nil || view["status"] == nil && view["capture"] == nil {
		return applied
	}
	delete(view, "status")
	delete(view, "capture")
	return value.Armor(value.Marshal(view)) + "\n"
}
