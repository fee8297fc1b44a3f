package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Include returns spec with members appended in order, less repeats. None of them is excluded any longer.
func Include(spec v1alpha1.ViewSpec, members []v1alpha1.Member) v1alpha1.ViewSpec {
	return Replace(spec, slices.Concat(spec.Members, members))
}

// Replace returns spec with exactly these members, less repeats. None of them is excluded any longer.
func Replace(spec v1alpha1.ViewSpec, members []v1alpha1.Member) v1alpha1.ViewSpec {
	spec.Members, spec.Exclude = distinct(members), distinct(spec.Exclude, members...)
	return spec
}

// Exclude returns spec without these members. Those that a select could bring back are added to exclude.
func Exclude(spec v1alpha1.ViewSpec, members []v1alpha1.Member) v1alpha1.ViewSpec {
	selectable := slices.DeleteFunc(entriesOf(members), func(m v1alpha1.Member) bool {
		at := sourceIndex(spec, m.Source)
		return at >= 0 && spec.Sources[at].Select == nil // an unknown source stays, for Validate to name
	})
	spec.Members, spec.Exclude = distinct(spec.Members, members...), distinct(slices.Concat(spec.Exclude, selectable))
	return spec
}

// SameChoice reports whether two specs have the same members and exclusions, repeats aside.
func SameChoice(a, b v1alpha1.ViewSpec) bool {
	return slices.Equal(distinct(a.Members), distinct(b.Members)) &&
		slices.Equal(distinct(a.Exclude), distinct(b.Exclude))
}

// Added lists the places in spec.members of those members that old lacks.
func Added(old, spec v1alpha1.ViewSpec) []int {
	had := sets.New(old.Members...)
	var added []int
	for i, m := range spec.Members {
		if !had.Has(m) {
			added = append(added, i)
		}
	}
	return added
}

// entryOf is the entry that a member names, whether or not it is optional.
func entryOf(m v1alpha1.Member) v1alpha1.Member { return v1alpha1.Member{Source: m.Source, Key: m.Key} }

func entriesOf(members []v1alpha1.Member) []v1alpha1.Member {
	entries := make([]v1alpha1.Member, len(members))
	for i, m := range members {
		entries[i] = entryOf(m)
	}
	return entries
}

// distinct returns the first member for each entry that is not unwanted. It is optional if a repeat of it is.
func distinct(members []v1alpha1.Member, unwanted ...v1alpha1.Member) []v1alpha1.Member {
	seen, all := sets.New(entriesOf(unwanted)...), sets.New(members...)
	var kept []v1alpha1.Member
	for _, m := range members {
		if !seen.Has(entryOf(m)) {
			seen.Insert(entryOf(m))
			m.Optional = all.Has(v1alpha1.Member{Source: m.Source, Key: m.Key, Optional: true})
			kept = append(kept, m)
		}
	}
	return kept
}
