package view

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// MaxEntryBytes bounds the entries that pass through the API server, as it encodes them.
const MaxEntryBytes = 1 << 20

// CheckSpecBytes refuses a spec that is too large.
func CheckSpecBytes(size int) error {
	if size > journal.MaxSpecBytes {
		return refusal.TooLarge("spec",
			"is %d bytes; the limit is %d. Use a select in place of long lists", size, journal.MaxSpecBytes)
	}
	return nil
}

// Room is how many bytes of entries a stored View can hold, beside its metadata and its spec.
func Room(v *v1alpha1.View) int {
	rest, _ := json.Marshal(v1alpha1.View{ObjectMeta: v.ObjectMeta, Spec: v.Spec}) // What was decoded encodes.
	return max(min(MaxEntryBytes, journal.MaxHeadBytes-len(rest)), 1)
}

// CheckStorable refuses to put a value in a View's status that was too large to be written through etcd.
func CheckStorable(captured v1alpha1.Capture) error {
	// An escape counts as one byte, since its request may have had the character itself.
	unescaped := func(text string) int { return len(text) - len(`\u0000`)*strings.Count(text, `\u`) }
	for _, e := range captured.Entries {
		if len(e.Content)+len(e.Metadata)+unescaped(e.JSON)+unescaped(e.MetadataJSON) > journal.MaxRequestBytes {
			return refusal.TooLarge("", "entry %q of source %q is more than the %d bytes that one value may have in "+
				"etcd; exclude it, set maxEntryTokens, or capture the View through the data API",
				e.Key, e.Source, journal.MaxRequestBytes)
		}
	}
	return nil
}

// How often a stored View is written. etcd keeps every write for minutes, so a larger View waits longer.
const (
	minPause       = 100 * time.Millisecond
	maxPause       = 5 * time.Second
	bytesPerSecond = 256 << 10
	// pausePerWork keeps a View that is slow to capture from taking a whole processor.
	pausePerWork = 3
)

// Pause is the time from the start of one capture to the start of the next, given what the first wrote and took.
func Pause(written int, took time.Duration) time.Duration {
	return min(max(minPause, time.Duration(written)*time.Second/bytesPerSecond, pausePerWork*took), took+maxPause)
}

// WithdrawAfter is how long a View waits, after a delete, for the capture that would replace its entries.
// If it still holds deleted text by then, it shows no entries until that capture comes.
// It is longer than the Pause of the largest View, so that a View whose captures keep up stays Ready.
const WithdrawAfter = 5 * time.Second

// AwaitSourcesFor is how long a restored View keeps the entries of a source that has not been restored.
const AwaitSourcesFor = 24 * time.Hour

// Size is about how many bytes the entries of a capture hold.
func Size(captured v1alpha1.Capture) (bytes int64) {
	const perEntry = 200
	for _, e := range captured.Entries {
		bytes += int64(perEntry + len(e.Content) + len(e.JSON) + len(e.Metadata) + len(e.MetadataJSON))
	}
	return bytes
}
