package view

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// CurrentBasis names the state of a View and of its sources, which are in the order of spec.sources.
func CurrentBasis(v *v1alpha1.View, sources []Source) v1alpha1.ViewBasis {
	basis := v1alpha1.ViewBasis{ViewUID: string(v.UID), ViewRevision: v.Generation}
	for i, source := range v.Spec.Sources {
		id, version := sources[i].Identity()
		basis.Sources = append(basis.Sources, v1alpha1.SourceBasis{
			Name: source.Name, ID: id, Scope: scopeName(source.Keys), Version: version,
		})
	}
	return basis
}

// WholeSource is the basis of a source that is not narrowed to some keys.
func WholeSource(name, id string, version int64) v1alpha1.SourceBasis {
	return v1alpha1.SourceBasis{Name: name, ID: id, Scope: scopeName(nil), Version: version}
}

func scopeName(keys []string) string {
	if keys == nil {
		return "whole"
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", keys))
	return fmt.Sprintf("keys:%x", digest[:12])
}

// CheckBasis refuses an expected basis that differs from the current one in anything but the order of its sources.
func CheckBasis(expected, current v1alpha1.ViewBasis) error {
	conflict := func(format string, args ...any) error {
		format += "; read the View again and decide anew"
		return refusal.New(v1alpha1.ReasonBasisConflict, "expected", format, args...)
	}
	switch {
	case expected.ViewUID != "" && expected.ViewUID != current.ViewUID:
		return conflict("the basis is of another View")
	case expected.ViewRevision != current.ViewRevision:
		return conflict("the View is at revision %d, not %d", current.ViewRevision, expected.ViewRevision)
	case len(expected.Sources) != len(current.Sources):
		return conflict("the View has %d sources, and the basis names %d", len(current.Sources), len(expected.Sources))
	}
	for _, now := range current.Sources {
		was, found := SourceBasis(expected, now.Name)
		switch {
		case !found:
			return conflict("the basis lacks the source %q", now.Name)
		case was.ID != now.ID || was.Scope != now.Scope:
			return conflict("the source %q has another id or scope than the basis names", now.Name)
		case was.Version != now.Version:
			return conflict("the source %q is at version %d, not %d", now.Name, now.Version, was.Version)
		}
	}
	return nil
}

// SourceBasis returns the part of a basis for the source with this name.
func SourceBasis(basis v1alpha1.ViewBasis, name string) (v1alpha1.SourceBasis, bool) {
	at := slices.IndexFunc(basis.Sources, func(s v1alpha1.SourceBasis) bool { return s.Name == name })
	if at < 0 {
		return v1alpha1.SourceBasis{}, false
	}
	return basis.Sources[at], true
}

// MayHaveChanged reports whether a capture may differ between two versions of a head. Besides a commit, the settings
// and the vectors of a search can do that.
func MayHaveChanged(before, after v1alpha1.Head) bool {
	old, next := before.GetState(), after.GetState()
	return old.Sequence != next.Sequence || next.Vectors != nil && old.Root != next.Root ||
		!ptr.Equal(before.GetSettings().Search, after.GetSettings().Search)
}

// LacksEmbedder reports whether a capture would be better once the embedder answers again, which no head announces.
func LacksEmbedder(c v1alpha1.Capture) bool {
	return slices.ContainsFunc(c.WordsOnly, func(note v1alpha1.WordsOnly) bool {
		return note.Reason == v1alpha1.ReasonEmbedderUnavailable
	})
}
