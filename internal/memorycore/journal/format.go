package journal

import (
	"cmp"
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// The values of state.format. An entity stays at the first until it uses something that a program which knows only
// that one would misread. Such a program then refuses this entity, and goes on working with all others.
const (
	// noFormat is the format of a state that holds no entity. Every reader and every restore refuses it.
	noFormat = 0
	// FirstFormat has items, messages, segments and receipts.
	FirstFormat = 1
	// LatestFormat adds expiry, at, the metadata of messages, redactions, retractions, gemini messages,
	// whole values in Records, Pages in a bucket, and the settings and vectors of search.
	LatestFormat = 2
)

// WholeValues is the name in history.metadataFields that stands for all of the metadata, whatever its type.
const WholeValues = "*"

// CheckStateFormat refuses a state that a later version of Mnemo wrote, which this one might misread or cut short,
// and the remains of a deleted entity.
func CheckStateFormat(state *v1alpha1.State) error {
	if IsRemains(state) {
		return refusal.Invalid("state.format",
			"is 0, as in what is left of a deleted entity; there is nothing to read or restore")
	}
	if state.Format < FirstFormat || state.Format > LatestFormat {
		return refusal.Invalid("state.format",
			"is %d, and this version of Mnemo reads up to %d; upgrade it", state.Format, LatestFormat)
	}
	return nil
}

// FormatOfSettings is the format that an entity with these settings needs.
func FormatOfSettings(s v1alpha1.Settings) int32 {
	history := cmp.Or(s.History, &v1alpha1.History{})
	return formatIf(s.TTLSecondsAfterLastWrite != nil || history.TTLSeconds != nil || s.Search != nil ||
		s.Storage == v1alpha1.StorageBucket || slices.Contains(history.MetadataFields, WholeValues))
}

// FormatOfMessage is the format that a Transcript with this message needs.
func FormatOfMessage(m v1alpha1.Message) int32 {
	return formatIf(m.At != nil || m.Metadata != "" || m.MetadataJSON != "" || m.Redacted ||
		m.Format == v1alpha1.FormatGemini)
}

// formatOfCommit is the format that an entity with this commit needs.
func formatOfCommit(c v1alpha1.Commit) int32 {
	hasTimes := func(change v1alpha1.CommittedChange) bool { return change.At != nil || change.ExpiresAt != nil }
	format := formatIf(len(c.Redactions) > 0 || c.Retracted != nil || slices.ContainsFunc(c.Changes, hasTimes))
	for _, m := range c.Messages {
		format = max(format, FormatOfMessage(m))
	}
	return format
}

func formatIf(needsLatest bool) int32 {
	if needsLatest {
		return LatestFormat
	}
	return FirstFormat
}
