package contract

import (
	"fmt"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// maxExpansion bounds how many subschemas may apply along one path into a value. Validation cannot
// be interrupted, and a few lines of $ref can make it take exponential time.
const maxExpansion = 10_000

func checkExpansion(schema *jsonschema.Schema) error {
	if (expansions{}).of(schema, value.MaxDepth+1).worst() > maxExpansion {
		return fmt.Errorf("its references expand to more than %d checks of one field; use fewer allOf, anyOf and oneOf", maxExpansion)
	}
	return nil
}

// expansion counts apart for objects and arrays, since no value is both.
type expansion struct{ object, array int }

func (e expansion) worst() int { return max(e.object, e.array) }

type expansionKey struct {
	schema *jsonschema.Schema
	depth  int
}

type expansions map[expansionKey]expansion

func (known expansions) of(s *jsonschema.Schema, depth int) expansion {
	key := expansionKey{s, depth}
	if e, seen := known[key]; seen || s == nil || depth < 0 {
		return e
	}
	known[key] = expansion{} // the validator itself stops a cycle that stays on one value

	below := func(s *jsonschema.Schema) int { return known.of(s, depth-1).worst() }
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

	inPlace := subschemas(s.Ref, s.RecursiveRef, s.DynamicRef, s.Not, s.AllOf, s.AnyOf, s.OneOf, s.If, s.Then, s.Else, s.DependentSchemas)
	for _, sub := range append(inPlace, subschemas(slices.Collect(maps.Values(s.Dependencies))...)...) {
		more := known.of(sub, depth)
		e.object += more.object
		e.array += more.array
	}
	e = expansion{min(e.object, maxExpansion) + 1, min(e.array, maxExpansion) + 1}
	known[key] = e
	return e
}

// subschemas flattens the library's loosely typed keyword fields.
func subschemas(fields ...any) []*jsonschema.Schema {
	var all []*jsonschema.Schema
	for _, field := range fields {
		switch field := field.(type) {
		case *jsonschema.Schema:
			all = append(all, field)
		case []*jsonschema.Schema:
			all = append(all, field...)
		case map[string]*jsonschema.Schema:
			all = slices.AppendSeq(all, maps.Values(field))
		case *jsonschema.DynamicRef:
			if field != nil {
				all = append(all, field.Ref)
			}
		}
	}
	return all
}
