package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	maxSources = 32
	// maxListed bounds keys, members and exclude.
	maxListed = 4096
)

// Validate refuses a spec that no state of its sources could satisfy.
func Validate(spec v1alpha1.ViewSpec) error {
	if len(spec.Sources) == 0 || len(spec.Sources) > maxSources {
		return refusal.Invalid("spec.sources", "has %d entries; give 1 to %d", len(spec.Sources), maxSources)
	}
	// The filters share one allowance, as they will in a capture.
	allowance := expression.NewBudget(startingCost, nil)
	for i, source := range spec.Sources {
		if err := validateSource(source, allowance); err != nil {
			return refusal.At("spec.sources", i, err)
		}
		if sourceIndex(spec, source.Name) != i {
			twice := refusal.Invalid("name", "%q is used twice; give each source its own name", source.Name)
			return refusal.At("spec.sources", i, twice)
		}
	}
	if err := validateMembers("spec.members", spec, spec.Members); err != nil {
		return err
	}
	if err := validateMembers("spec.exclude", spec, spec.Exclude); err != nil {
		return err
	}
	if i := slices.IndexFunc(spec.Exclude, func(m v1alpha1.Member) bool { return m.Optional }); i >= 0 {
		return refusal.At("spec.exclude", i, refusal.Invalid("optional", "is for members; an exclusion need not exist"))
	}
	members := sets.New(entriesOf(spec.Members)...)
	if i := slices.IndexFunc(spec.Exclude, members.Has); i >= 0 {
		return refusal.At("spec.exclude", i, refusal.Invalid("", "is also in spec.members; remove it from one of them"))
	}
	if spec.Budget != nil && spec.Budget.Tokens < 1 {
		return refusal.Invalid("spec.budget.tokens", "must be at least 1")
	}
	if b := spec.Budget; b != nil && b.MaxEntryTokens != 0 && b.MaxEntryTokens < MinEntryTokens {
		return refusal.Invalid("spec.budget.maxEntryTokens", "must be at least %d, or be left out", MinEntryTokens)
	}
	return nil
}

// sourceIndex is the place of the source with this name in spec.sources, or -1.
func sourceIndex(spec v1alpha1.ViewSpec, name string) int {
	return slices.IndexFunc(spec.Sources, func(s v1alpha1.ViewSource) bool { return s.Name == name })
}

func validateSource(source v1alpha1.ViewSource, allowance *expression.Budget) error {
	if err := value.CheckName("name", source.Name); err != nil {
		return err
	}
	if len(targets(source)) != 1 {
		return refusal.Invalid("", "give exactly one of memories, transcript, configMap and external")
	}
	target := TargetOf(source)
	if len(validation.IsDNS1123Subdomain(target.Name)) > 0 {
		return refusal.Invalid(string(target.Kind)+".name",
			"%.253q is not the name of an object: use lower-case letters, digits, '-' and '.'", target.Name)
	}
	if err := value.CheckNote(string(target.Kind)+".id", target.ID, value.MaxNameBytes); err != nil {
		return err
	}
	if source.Keys != nil && (len(source.Keys) == 0 || len(source.Keys) > maxListed) {
		return refusal.Invalid("keys",
			"has %d entries; give 1 to %d, or leave it out for the whole source", len(source.Keys), maxListed)
	}
	for i, key := range source.Keys {
		if err := validateKey(target.Kind, key); err != nil {
			return refusal.At("keys", i, err)
		}
	}
	if source.Select == nil {
		return nil
	}
	return validateSelect(target.Kind, *source.Select, allowance)
}

func validateMembers(field string, spec v1alpha1.ViewSpec, members []v1alpha1.Member) error {
	if len(members) > maxListed {
		return refusal.TooLarge(field, "has %d entries; the limit is %d. Use a select instead", len(members), maxListed)
	}
	for i, m := range members {
		at := sourceIndex(spec, m.Source)
		if at < 0 {
			return refusal.At(field, i, refusal.Invalid("source", "%.253q is not a name in spec.sources", m.Source))
		}
		if err := validateKey(TargetOf(spec.Sources[at]).Kind, m.Key); err != nil {
			return refusal.At(field, i, refusal.Under("key", err))
		}
	}
	return nil
}

func validateKey(kind Kind, key string) error {
	if _, ok := MessageIndex(key); kind == Transcript && !ok {
		return refusal.Invalid("", `%.253q is not a message's index, such as "0" or "12"`, key)
	}
	return value.CheckName("", key)
}
