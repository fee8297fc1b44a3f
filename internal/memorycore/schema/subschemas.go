package schema

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// inPlace lists the subschemas that apply to the same value as s does.
func inPlace(s *jsonschema.Schema) []*jsonschema.Schema {
	return subschemas(s.Ref, s.RecursiveRef, s.DynamicRef, s.Not, s.AllOf, s.AnyOf, s.OneOf, s.If, s.Then, s.Else,
		s.DependentSchemas, s.Dependencies)
}

// inside lists the subschemas that apply to the keys, members and elements of that value.
func inside(s *jsonschema.Schema) []*jsonschema.Schema {
	return subschemas(s.Properties, s.PatternProperties, s.AdditionalProperties, s.UnevaluatedProperties, s.PropertyNames,
		s.Items, s.AdditionalItems, s.PrefixItems, s.Items2020, s.UnevaluatedItems, s.Contains)
}

// subschemas flattens the library's loosely typed keyword fields.
func subschemas(fields ...any) []*jsonschema.Schema {
	var all []*jsonschema.Schema
	for _, field := range fields {
		switch field := field.(type) {
		case *jsonschema.Schema:
			if field != nil {
				all = append(all, field)
			}
		case []*jsonschema.Schema:
			all = append(all, field...)
		case map[string]*jsonschema.Schema:
			all = slices.AppendSeq(all, maps.Values(field))
		case map[jsonschema.Regexp]*jsonschema.Schema:
			all = slices.AppendSeq(all, maps.Values(field))
		case map[string]any:
			all = append(all, subschemas(slices.Collect(maps.Values(field))...)...)
		case *jsonschema.DynamicRef:
			if field != nil {
				all = append(all, field.Ref)
			}
		}
	}
	return all
}
