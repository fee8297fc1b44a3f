package schema

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
)

// price is what the keywords of one subschema cost, without the subschemas and patterns, which pay for themselves.
type price struct {
	// fixed is due for any value.
	fixed expression.Cost
	// comparisons is how many constants, other than strings, a value may be compared with.
	comparisons expression.Cost
	// arithmetic is how many times a number is read as an exact fraction.
	arithmetic expression.Cost
	// names is how many properties the keywords ask for.
	names int
	// format is set if a string is parsed, and listing if an error lists the keys or indexes of a value.
	format, listing bool
}

func priceOf(s *jsonschema.Schema) price {
	p := price{fixed: expression.Cost(70 + len(inPlace(s))), format: s.Format != nil}
	p.listing = s.AdditionalProperties == false || s.Contains != nil

	var constants []any
	if s.Enum != nil {
		constants = slices.Clone(s.Enum.Values)
	}
	if s.Const != nil {
		constants = append(constants, *s.Const)
	}
	for _, constant := range constants {
		p.fixed += weight(constant)
		if _, isString := constant.(string); !isString {
			p.comparisons++
		}
	}

	if s.Types != nil && slices.Contains(s.Types.ToStrings(), "integer") {
		p.arithmetic++
	}
	for _, limit := range []*big.Rat{s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum, s.MultipleOf} {
		if limit != nil {
			p.arithmetic++
			p.fixed += expression.Cost(2 * (limit.Num().BitLen() + limit.Denom().BitLen()))
		}
	}

	names := slices.AppendSeq(slices.Clone(s.Required), maps.Keys(s.DependentSchemas))
	for name, required := range s.DependentRequired {
		names = append(append(names, name), required...)
	}
	for name, dependency := range s.Dependencies {
		required, _ := dependency.([]string)
		names = append(append(names, name), required...)
	}
	for _, name := range names {
		p.fixed += 3 + weight(name)
	}
	p.names = len(names)
	return p
}

func (p price) pay(v any, budget *expression.Budget) {
	cost := p.fixed
	if p.comparisons > 0 {
		cost += p.comparisons * weight(v)
	}
	switch v := v.(type) {
	case string:
		cost += expression.Cost(len(v) / 4)
		if p.format {
			cost += expression.Cost(100 + 3*len(v))
		}
	case json.Number:
		cost += p.arithmetic * weight(v)
	case []any:
		cost += expression.Cost(2 * len(v))
	case map[string]any:
		for key := range v {
			cost += 20 + 4*weight(key)
		}
	}
	budget.Spend(cost)
}

// errorBytes is the most that the subschema's own errors about v take.
func (p price) errorBytes(v any) int64 {
	bytes := int64(256 + 64*p.names)
	switch v := v.(type) {
	case string:
		if p.format {
			bytes += int64(4 * len(v))
		}
	case json.Number:
		bytes += int64(p.arithmetic * (128 + weight(v)/8))
	case []any:
		if p.listing {
			bytes += int64(16 * len(v))
		}
	case map[string]any:
		if p.listing {
			bytes += int64(32 * len(v))
		}
	}
	return bytes
}

// weight is the cost of comparing a value with another. Numbers are compared as exact fractions,
// so the five bytes 1e999 weigh as much as a thousand digits.
func weight(v any) expression.Cost {
	total := expression.Cost(1)
	switch v := v.(type) {
	case string:
		total += expression.Cost(len(v) / 64)
	case json.Number:
		exponent := 0
		if at := strings.IndexAny(string(v), "eE"); at >= 0 {
			exponent, _ = strconv.Atoi(string(v[at+1:])) // value.Canonical lets only small ones through
		}
		total += expression.Cost(30 + 8*(len(v)+max(exponent, -exponent)))
	case []any:
		for _, element := range v {
			total += weight(element)
		}
	case map[string]any:
		for key, member := range v {
			total += 5 + weight(key) + weight(member)
		}
	}
	return total
}
