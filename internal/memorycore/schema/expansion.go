package schema

import (
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// maxExpansion bounds how many subschemas may apply along one path into a value. A few lines of $ref can make
// that exponential. Its author hears of it at once, and not from writers whose values are too expensive to check.
const maxExpansion = 10_000

func checkExpansion(root *jsonschema.Schema, budget *expression.Budget) error {
	defer budget.ReleaseTo(budget.Held())
	all := expansions{known: map[expansionKey]expansion{}, budget: budget}
	if all.of(root, value.MaxDepth+1).worst() > maxExpansion {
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
