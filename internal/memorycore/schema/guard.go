package schema

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/big"
	"reflect"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
)

// guard pays before one subschema is applied to one value.
//
// The library cannot be interrupted, and calls a custom keyword only after all the others. So each
// compiled subschema is emptied, and given a guard as its only keyword. The guard pays, and then applies
// a copy of what the subschema was. Every reference, even a dynamic one, then leads to a guard first.
type guard struct {
	schema   *Schema
	keywords *jsonschema.Schema
	price    price
	// inPlace has the guards of the subschemas that apply to the same value.
	inPlace []*guard
	// openAt is how deep in the value this guard is being applied, counted from one, or zero if it is not.
	openAt int
}

// stackBytes is the stack that the library takes for each level of subschemas.
const stackBytes = 2048

// guardAll guards a subschema and all that it leads to, and returns its guard.
func (s *Schema) guardAll(sub *jsonschema.Schema) *guard {
	if len(sub.Extensions) > 0 {
		return sub.Extensions[0].(*guard)
	}
	s.budget.Spend(500)
	s.budget.Hold(1024)
	keywords := *sub
	g := &guard{schema: s, keywords: &keywords, price: priceOf(sub)}
	s.tracksItems = s.tracksItems || keywords.UnevaluatedItems != nil
	s.tracksProperties = s.tracksProperties || keywords.UnevaluatedProperties != nil
	if keywords.UniqueItems {
		keywords.UniqueItems, keywords.Extensions = false, []jsonschema.SchemaExt{uniqueItems{s}}
	}
	// The unexported fields, by which dynamic references are resolved, have to stay.
	for field, value := range reflect.ValueOf(sub).Elem().Fields() {
		if field.IsExported() {
			value.SetZero()
		}
	}
	sub.DraftVersion, sub.Location = keywords.DraftVersion, keywords.Location
	sub.RecursiveAnchor, sub.DynamicAnchor = keywords.RecursiveAnchor, keywords.DynamicAnchor
	sub.Extensions = []jsonschema.SchemaExt{g}

	for _, next := range inPlace(&keywords) {
		g.inPlace = append(g.inPlace, s.guardAll(next))
	}
	for _, next := range inside(&keywords) {
		s.guardAll(next)
	}
	return g
}

// Validate implements jsonschema.SchemaExt.
func (g *guard) Validate(ctx *jsonschema.ValidatorContext, v any) {
	budget, depth := g.schema.budget, len(ctx.ValueLocation())+1
	outerPath, outerOpenAt := g.schema.path, g.openAt
	defer func() { g.schema.path, g.openAt = outerPath, outerOpenAt }()
	path := path{steps: outerPath.steps + 1, bytes: outerPath.bytes + len(g.keywords.Location)}
	g.schema.path, g.openAt = path, depth

	budget.Spend(expression.Cost(depth + path.steps/2))
	g.price.pay(v, budget)
	for _, next := range g.inPlace {
		if next.openAt == depth {
			path.payForCycle(budget)
		}
	}

	before, tracked := budget.Held(), g.schema.tracked(v)
	whileOpen := int64(stackBytes + 64*tracked)
	budget.Spend(expression.Cost(50 * tracked))
	budget.Hold(whileOpen)
	err := ctx.Validate(g.keywords, v, nil)
	if err == nil {
		// The library keeps every error until a subschema around it passes, as an anyOf may.
		budget.ReleaseTo(before)
		return
	}
	budget.ReleaseTo(budget.Held() - whileOpen)
	budget.Hold(int64(16*depth) + g.price.errorBytes(v))
	if g.keywords.DynamicRef != nil || g.keywords.RecursiveRef != nil {
		path.payForCycle(budget) // the target of such a reference is not known here, so it may have been a cycle
	}
	ctx.AddErr(err)
}

// tracked is how many indexes or keys of v the library may list as unevaluated, for each subschema that it applies.
func (s *Schema) tracked(v any) int {
	if elements, ok := v.([]any); ok && s.tracksItems {
		return len(elements)
	}
	if members, ok := v.(map[string]any); ok && s.tracksProperties {
		return len(members)
	}
	return 0
}

// path measures the chain of subschemas that led to the current one.
type path struct{ steps, bytes int }

// payForCycle covers the error for a reference that leads back to itself, which spells out the path a step at a time.
func (p path) payForCycle(budget *expression.Budget) {
	budget.Spend(expression.Cost(p.steps * (60 + p.bytes/16)))
	budget.Hold(int64(2 * p.bytes))
}

// uniqueItems replaces the library's keyword, whose hash is the same for [[1], 1] and [[1, 1]].
// Thousands of such elements would each be compared with all the others.
type uniqueItems struct{ schema *Schema }

// Validate implements jsonschema.SchemaExt.
func (u uniqueItems) Validate(ctx *jsonschema.ValidatorContext, v any) {
	elements, _ := v.([]any)
	budget, hash := u.schema.budget, sha256.New()
	defer budget.ReleaseTo(budget.Held())
	firstAt := map[[sha256.Size]byte]int{}
	for i, element := range elements {
		budget.Spend(50 + weight(element))
		budget.Hold(64)
		hash.Reset()
		u.writeCanonical(hash, element)
		sum := [sha256.Size]byte(hash.Sum(nil))
		if first, repeated := firstAt[sum]; repeated {
			ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		firstAt[sum] = i
	}
}

// writeCanonical writes the same text for two values exactly if JSON Schema calls them equal, like 1 and 1.0.
func (u uniqueItems) writeCanonical(w io.Writer, v any) {
	u.schema.budget.Spend(30)
	switch v := v.(type) {
	case string:
		u.schema.budget.Spend(16 * weight(v))
		_, _ = fmt.Fprintf(w, "s%d:%s", len(v), v)
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(v))
		_, _ = fmt.Fprintf(w, "n%s;", exact.RatString())
	case []any:
		_, _ = fmt.Fprintf(w, "a%d:", len(v))
		for _, element := range v {
			u.writeCanonical(w, element)
		}
	case map[string]any:
		_, _ = fmt.Fprintf(w, "o%d:", len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			u.writeCanonical(w, key)
			u.writeCanonical(w, v[key])
		}
	default:
		_, _ = fmt.Fprint(w, v)
	}
}
