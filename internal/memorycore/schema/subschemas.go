package schema

import (
	"fmt"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// inPlace lists the subschemas that apply to the same value as s does.
func inPlace(s *jsonschema.Schema) []*jsonschema.Schema {
	return subschemas(s.Ref, s.RecursiveRef, s.DynamicRef, s.Not, s.AllOf, s.AnyOf, s.OneOf, s.If, s.Then, s.Else,
		s.DependentSchemas, s.Dependencies)
}

// inside lists the subschemas that apply to the keys, members and elements of that value.
func inside(s *jsonschema.Schema) []*jsonschema.Schema {
	return subschemas(s.Properties, s.PatternProperties, s.AdditionalProperties, s.UnevaluatedProperties,
		s.PropertyNames, s.Items, s.AdditionalItems, s.PrefixItems, s.Items2020, s.UnevaluatedItems, s.Contains)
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

// maxExpansion bounds how many subschemas may apply along one path into a value. A few lines of $ref can make
// that exponential. Such a schema is refused at once, or every later write would be too expensive to check.
const maxExpansion = 10_000

func checkExpansion(root *jsonschema.Schema, budget *expression.Budget) error {
	defer budget.ReleaseTo(budget.Held())
	all := expansions{known: map[expansionKey]expansion{}, budget: budget}
	if all.of(root, value.MaxDepth+1).worst() > maxExpansion {
		return fmt.Errorf("its references expand to more than %d checks of one field; "+
			"use fewer allOf, anyOf and oneOf", maxExpansion)
	}
	return nil
}

// expansion is how many subschemas apply to an object, and how many to an array. No value is both.
type expansion struct{ object, array int }

func (e expansion) worst() int { return max(e.object, e.array) }

type expansionKey struct {
	schema *jsonschema.Schema
	depth  int
}

type expansions struct {
	known  map[expansionKey]expansion
	budget *expression.Budget
}

func (all expansions) of(s *jsonschema.Schema, depth int) expansion {
	all.budget.Spend(20)
	key := expansionKey{s, depth}
	if e, seen := all.known[key]; seen || s == nil || depth < 0 {
		return e
	}
	all.budget.Hold(48)
	all.known[key] = expansion{} // the validator itself stops a cycle that stays on one value

	below := func(s *jsonschema.Schema) int { return all.of(s, depth-1).worst() }
	var e expansion
	for _, member := range subschemas(s.Properties, s.AdditionalProperties, s.UnevaluatedProperties, s.PropertyNames) {
		e.object = max(e.object, below(member))
	}
	for _, member := range s.PatternProperties {
		e.object += below(member)
	}
	for _, element := range subschemas(s.Items, s.AdditionalItems, s.PrefixItems, s.Items2020, s.UnevaluatedItems) {
		e.array = max(e.array, below(element))
	}
	e.array += below(s.Contains)

	for _, sub := range inPlace(s) {
		more := all.of(sub, depth)
		e.object += more.object
		e.array += more.array
	}
	e = expansion{min(e.object, maxExpansion) + 1, min(e.array, maxExpansion) + 1}
	all.known[key] = e
	return e
}
