// Package expression compiles and runs users' CEL predicates over one variable, self, at a bounded cost.
package expression

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	// MaxBytes is the length of the longest expression.
	MaxBytes = 4096
	// MaxCost bounds one evaluation, in CEL's units of roughly one simple operation.
	MaxCost = 200_000
)

// ErrTooExpensive means that an evaluation passed MaxCost or used up its Budget.
var ErrTooExpensive = errors.New("the expression is too expensive to evaluate; simplify it")

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("self", cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.ParserExpressionSizeLimit(MaxBytes),
		ext.Strings(),
	)
})

// Predicate is a compiled expression. It is safe for concurrent use.
type Predicate struct {
	program cel.Program
}

// Compile refuses an expression that does not parse, cannot give a bool, or names a field that self never has.
// Self has content and metadata, and any extra fields.
func Compile(source string, extra ...string) (*Predicate, error) {
	if err := value.CheckNote("", source, MaxBytes); err != nil {
		return nil, err
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, refusal.Invalid("", "not valid CEL at column %d: %s", first.Location.Column()+1, first.Message)
	}
	if out := ast.OutputType(); !out.IsExactType(cel.BoolType) && !out.IsExactType(cel.DynType) {
		return nil, refusal.Invalid("", "must give a bool, not a %s", out)
	}
	fields := append([]string{"content", "metadata"}, extra...)
	for _, node := range celast.MatchDescendants(celast.NavigateAST(ast.NativeRep()), celast.KindMatcher(celast.SelectKind)) {
		if selected := node.AsSelect(); selected.Operand().AsIdent() == "self" && !slices.Contains(fields, selected.FieldName()) {
			return nil, refusal.Invalid("", "self has no field %q; it has %s", selected.FieldName(), strings.Join(fields, ", "))
		}
	}
	program, err := env.Program(ast, cel.CostLimit(MaxCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, refusal.Invalid("", "not valid CEL: %v", err)
	}
	return &Predicate{program: program}, nil
}

// Budget is the cost that a series of evaluations may still spend.
type Budget int64

// Holds evaluates the predicate and takes its cost from budget. Any error but ErrTooExpensive
// comes from the data, such as a missing field.
func (p *Predicate) Holds(self map[string]any, budget *Budget) (bool, error) {
	if *budget <= 0 {
		return false, ErrTooExpensive
	}
	result, details, err := p.program.Eval(map[string]any{"self": self})
	if cost := details.ActualCost(); cost != nil {
		*budget -= Budget(min(*cost, MaxCost))
	}
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return false, ErrTooExpensive
	}
	if err != nil {
		return false, err
	}
	holds, ok := result.Value().(bool)
	if !ok {
		return false, fmt.Errorf("the result is a %s, not a bool", result.Type().TypeName())
	}
	return holds, nil
}

// Self is a value as an expression sees it. Integers that fit 64 bits compare exactly.
func Self(v value.Value) (map[string]any, error) {
	self := map[string]any{"content": v.Content}
	if v.Metadata == nil {
		return self, nil
	}
	var metadata any
	dec := json.NewDecoder(bytes.NewReader(v.Metadata))
	dec.UseNumber()
	if err := dec.Decode(&metadata); err != nil {
		return nil, err
	}
	self["metadata"] = withNumbers(metadata)
	return self, nil
}

func withNumbers(node any) any {
	switch node := node.(type) {
	case json.Number:
		if n, err := node.Int64(); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(node.String(), 10, 64); err == nil {
			return n
		}
		f, _ := node.Float64() // out of range gives ±Inf, which still compares the right way
		return f
	case []any:
		for i, element := range node {
			node[i] = withNumbers(element)
		}
	case map[string]any:
		for key, member := range node {
			node[key] = withNumbers(member)
		}
	}
	return node
}
