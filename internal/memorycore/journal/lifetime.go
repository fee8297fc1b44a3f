package journal

import (
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Deadline is when something that expires at a time may be deleted. Times are kept to the second,
// so waiting for the end of that second makes sure that nothing goes early.
func Deadline(expiresAt time.Time) time.Time { return expiresAt.Add(time.Second) }

// Seconds converts a TTL.
func Seconds(ttl int32) time.Duration { return time.Duration(ttl) * time.Second }

// EntityDeadline is when the manager deletes an entity that gets no further commit, or false if it never does.
// A restored entity gets its whole TTL again, however old its backup is.
func EntityDeadline(head v1alpha1.Head) (time.Time, bool) {
	settings, state := head.GetSettings(), head.GetState()
	if settings.TTLSecondsAfterLastWrite == nil || settings.DeletionProtection {
		return time.Time{}, false
	}
	since := head.GetCreationTimestamp().Time
	if state.LastWriteAt != nil && state.LastWriteAt.After(since) {
		since = state.LastWriteAt.Time
	}
	return Deadline(since.Add(Seconds(*settings.TTLSecondsAfterLastWrite))), true
}

// SetsEntityTTL reports whether a change of settings needs the right to delete the entity.
func SetsEntityTTL(before, after v1alpha1.Settings) bool {
	old, next := before.TTLSecondsAfterLastWrite, after.TTLSecondsAfterLastWrite
	return next != nil && (old == nil || *old != *next)
}

// followSettings keeps in the state what the settings rely on. An entity's TTL counts from when it is set,
// since the time of an earlier write may have been folded away.
func (w *Write) followSettings() {
	w.Next.Format = max(w.Next.Format, FormatOfSettings(w.Settings))
	switch {
	case w.Settings.TTLSecondsAfterLastWrite == nil:
		w.Next.LastWriteAt = nil
	case w.Next.LastWriteAt == nil:
		w.Next.LastWriteAt = value.Timestamp(w.Now)
	}
}
