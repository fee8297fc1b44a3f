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
	// A manifest with entries is a copy of a stored View. If it kept that View's identity,
	// the next apply of the real manifest would try to remove it, and be refused.
	var metadata object
	if json.Unmarshal(view["metadata"], &metadata) == nil {
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp"} {
			delete(metadata, field)
		}
		view["metadata"] = json.RawMessage(value.Marshal(metadata))
	}
	return value.Armor(value.Marshal(view)) + "\n"
}
