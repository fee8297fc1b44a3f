package search

import (
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Settings is an entity's spec.search, parsed.
type Settings struct {
	Language Language
	Semantic bool
	// HalfLife is 0 if age does not count.
	HalfLife time.Duration
}

// ParseSettings refuses a language or a half-life that cannot be used.
func ParseSettings(settings v1alpha1.Settings) (parsed Settings, err error) {
	spec := ptr.Deref(settings.Search, v1alpha1.SearchSettings{})
	parsed.Semantic = spec.Semantic
	if parsed.Language, err = parseLanguage(spec.Language); err != nil {
		return Settings{}, refusal.Under("search.language", err)
	}
	parsed.HalfLife, err = ParseHalfLife(spec.HalfLife)
	return parsed, refusal.Under("search.halfLife", err)
}

// ParseHalfLife returns 0 for an empty text.
func ParseHalfLife(text string) (time.Duration, error) {
	const maxBytes = 32
	span, err := model.ParseDuration(text)
	if text != "" && err != nil || len(text) > maxBytes {
		return 0, refusal.Invalid("", "must be a whole number with a unit of s, m, h, d, w or y, such as 30d, or 0")
	}
	return time.Duration(span), nil
}
