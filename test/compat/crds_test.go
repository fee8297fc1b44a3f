package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type (
	crd    = apiextensionsv1.CustomResourceDefinition
	schema = apiextensionsv1.JSONSchemaProps
)

func readCRD(t *testing.T, path string) *crd {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	var parsed crd
	check(t, yaml.UnmarshalStrict(text, &parsed))
	return &parsed
}

// breaks lists the changes that could make a stored object, a manifest or a query of the old CRD fail or lose data.
type breaks []string

func (b *breaks) unless(fine bool, path, what string) {
	if !fine {
		*b = append(*b, path+": "+what)
	}
}

func containsAll[T any](all, wanted []T) bool {
	return !slices.ContainsFunc(wanted, func(w T) bool {
		return !slices.ContainsFunc(all, func(a T) bool { return reflect.DeepEqual(a, w) })
	})
}

func compareCRDs(old, now *crd) (b breaks) {
	was, is := old.Spec.Names, now.Spec.Names
	b.unless(old.Spec.Scope == now.Spec.Scope && was.Kind == is.Kind && was.Singular == is.Singular &&
		containsAll(is.ShortNames, was.ShortNames) && containsAll(is.Categories, was.Categories), "names", "changed")
	for _, before := range old.Spec.Versions {
		at := slices.IndexFunc(now.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == before.Name && v.Served })
		if b.unless(at >= 0, before.Name, "is no longer served"); at < 0 {
			continue
		}
		after := now.Spec.Versions[at]
		b.unless(reflect.DeepEqual(before.Subresources, after.Subresources), before.Name, "has other subresources")
		b.unless(containsAll(after.SelectableFields, before.SelectableFields), before.Name, "lost a selectable field")
		b.compare(before.Name, *before.Schema.OpenAPIV3Schema, *after.Schema.OpenAPIV3Schema)
	}
	return b
}

func noLower[T int64 | float64](old, now *T) bool  { return now == nil || old != nil && *now >= *old }
func noHigher[T int64 | float64](old, now *T) bool { return now == nil || old != nil && *now <= *old }

func rules(s schema) (texts []string) {
	for _, rule := range s.XValidations {
		texts = append(texts, rule.Rule)
	}
	return texts
}

func (b *breaks) compare(path string, old, now schema) {
	for name, before := range old.Properties {
		after, kept := now.Properties[name]
		if b.unless(kept, path+"."+name, "was removed"); kept {
			b.compare(path+"."+name, before, after)
		}
	}
	if old.Items != nil && now.Items != nil {
		b.compare(path+"[]", *old.Items.Schema, *now.Items.Schema)
		old.Items, now.Items = nil, nil
	}
	if was, is := old.AdditionalProperties, now.AdditionalProperties; was != nil && is != nil && was.Schema != nil && is.Schema != nil {
		b.compare(path+".*", *was.Schema, *is.Schema)
		old.AdditionalProperties, now.AdditionalProperties = nil, nil
	}
	b.unless(containsAll(old.Required, now.Required), path, "requires a new field")
	b.unless(now.Enum == nil || old.Enum != nil && containsAll(now.Enum, old.Enum), path, "allows fewer values")
	b.unless(containsAll(rules(old), rules(now)), path, "has a new rule")
	b.unless(noLower(old.MaxLength, now.MaxLength) && noLower(old.MaxItems, now.MaxItems) &&
		noLower(old.MaxProperties, now.MaxProperties) && noLower(old.Maximum, now.Maximum), path, "has a lower maximum")
	b.unless(noHigher(old.MinLength, now.MinLength) && noHigher(old.MinItems, now.MinItems) &&
		noHigher(old.MinProperties, now.MinProperties) && noHigher(old.Minimum, now.Minimum), path, "has a higher minimum")
	if old.XPreserveUnknownFields == nil {
		now.XPreserveUnknownFields = nil // Keeping fields that were dropped loses nothing.
	}

	// Any other keyword must stay as it is, so that one this test has never heard of is not waved through.
	for _, s := range []*schema{&old, &now} {
		s.Description, s.Properties, s.Required, s.Enum, s.XValidations = "", nil, nil, nil, nil
		s.MaxLength, s.MaxItems, s.MaxProperties, s.Maximum = nil, nil, nil, nil
		s.MinLength, s.MinItems, s.MinProperties, s.Minimum = nil, nil, nil, nil
	}
	was, _ := yaml.Marshal(old) // Both were just read from YAML.
	is, _ := yaml.Marshal(now)
	b.unless(string(was) == string(is), path, fmt.Sprintf("changed from %q to %q", was, is))
}

func TestTheCRDsAreCompatibleWithTheReleasedOnes(t *testing.T) {
	t.Parallel()
	released, _ := filepath.Glob("testdata/crds/*.yaml")
	if len(released) == 0 {
		t.Fatal("testdata/crds is empty")
	}
	for _, path := range released {
		name := filepath.Base(path)
		for _, change := range compareCRDs(readCRD(t, path), readCRD(t, filepath.Join("../../config/crd", name))) {
			t.Errorf("%s: %s", name, change)
		}
	}
}

func TestTheComparisonTellsBreakingChangesFromSafeOnes(t *testing.T) {
	t.Parallel()
	released := readCRD(t, "testdata/crds/mnemo.dev_memories.yaml")
	inState := func(field string, change func(*schema)) func(*crd) {
		return func(c *crd) {
			fields := c.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["state"].Properties
			s := fields[field]
			change(&s)
			fields[field] = s
		}
	}
	for want, change := range map[string]func(*crd){
		"names: changed":                           func(c *crd) { c.Spec.Names.Categories = nil },
		"is no longer served":                      func(c *crd) { c.Spec.Versions[0].Served = false },
		"has other subresources":                   func(c *crd) { c.Spec.Versions[0].Subresources = nil },
		"state.journal[].digest: was removed":      inState("journal", func(s *schema) { delete(s.Items.Schema.Properties, "digest") }),
		"state.contract: requires a new field":     inState("contract", func(s *schema) { s.Required = append(s.Required, "digest") }),
		"state.root: has a lower maximum":          inState("root", func(s *schema) { *s.MaxLength-- }),
		"state.count: has a higher minimum":        inState("count", func(s *schema) { s.Minimum = new(1.0) }),
		"state.name: allows fewer values":          inState("name", func(s *schema) { s.Enum = []apiextensionsv1.JSON{{Raw: []byte(`"a"`)}} }),
		"state.id: has a new rule":                 inState("id", func(s *schema) { s.XValidations = []apiextensionsv1.ValidationRule{{Rule: "self != ''"}} }),
		"state.id: changed from":                   inState("id", func(s *schema) { s.Pattern = "^0" }),
		`state.declaredItems.*: changed from "typ`: inState("declaredItems", func(s *schema) { s.AdditionalProperties.Schema.Type = "integer" }),
		"": func(c *crd) {
			inState("added", func(s *schema) { s.Type = "string" })(c)
			inState("root", func(s *schema) { s.Description, s.MaxLength = "reworded", nil })(c)
			inState("contract", func(s *schema) { s.Required = nil })(c)
		},
	} {
		changed := released.DeepCopy()
		change(changed)
		if got := strings.Join(compareCRDs(released, changed), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
