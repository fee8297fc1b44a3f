// Package expression compiles and runs what users write: CEL predicates over one variable, self,
// and regular expressions. All of that work is paid for from a Budget before it is done.
//
// plan.go finds what costs in a syntax tree, nodes.go makes the program pay for it, and prices.go says how much.
package expression

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/interpreter"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// maxBytes is the length of the longest expression.
const maxBytes = 4096

// Predicate is a compiled expression. It is safe for concurrent use.
type Predicate struct {
	program cel.Program
	// onePass is the cost of visiting every node once.
	onePass Cost
}

// Compile refuses an expression that does not parse, cannot give a bool, or names a field that self never has.
// Self has content and metadata, and any extra fields. The memory of the result stays held in budget.
func Compile(source string, budget *Budget, extra ...string) (predicate *Predicate, err error) {
	if err := value.CheckNote("", source, maxBytes); err != nil {
		return nil, err
	}
	err = budget.Run(func() (err error) {
		predicate, err = compile(source, budget, append([]string{"content", "metadata"}, extra...))
		return err
	})
	return predicate, err
}

func compile(source string, budget *Budget, fields []string) (*Predicate, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	budget.Spend(Cost(10_000 + 500*len(source)))
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, notCEL(issues)
	}
	plan := &plan{
		language: env, budget: budget,
		rounds: map[int64]Cost{}, prices: map[int64]price{}, shortLived: map[int64]bool{},
	}
	wrapEarly := hasManyContainers(parsed.NativeRep())
	if wrapEarly {
		plan.wrapOperands(parsed.NativeRep())
	}
	env.payToCheck(parsed.NativeRep(), budget)
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, notCEL(issues)
	}
	if err := checkShape(checked, fields); err != nil {
		return nil, err
	}
	if !wrapEarly {
		plan.wrapOperands(checked.NativeRep())
	}
	onePass := plan.priceOnePass(celast.NavigateAST(checked.NativeRep()), 0)
	program, err := env.Program(checked, cel.CustomDecoratorV2(plan.decorate), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, refusal.Invalid("", "not valid CEL: %v", err)
	}
	return &Predicate{program: program, onePass: onePass}, nil
}

func notCEL(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return refusal.Invalid("", "not valid CEL at column %d: %s", first.Location.Column()+1, first.Message)
}

func checkShape(checked *cel.Ast, fields []string) error {
	if out := checked.OutputType(); !out.IsExactType(cel.BoolType) && !out.IsExactType(cel.DynType) {
		return refusal.Invalid("", "must give a bool, not a %s", out)
	}
	for _, node := range nodesOf(checked.NativeRep().Expr()) {
		field := node.AsSelect() // which is empty for any other kind of node
		if field.Operand().AsIdent() == "self" && !slices.Contains(fields, field.FieldName()) {
			return refusal.Invalid("", "self has no field %q; it has %s", field.FieldName(), strings.Join(fields, ", "))
		}
	}
	return nil
}

// Holds evaluates the predicate at the expense of budget. Any error but ErrTooExpensive and
// ErrAbandoned comes from the data, such as a missing field, and may quote it.
func (p *Predicate) Holds(self map[string]any, budget *Budget) (holds bool, err error) {
	defer budget.ReleaseTo(budget.Held())
	err = budget.Run(func() error {
		budget.Spend(50 + p.onePass)
		result, _, err := p.program.Eval(variables{self, budget})
		if err != nil {
			return err
		}
		if result.Type() != cel.BoolType {
			return fmt.Errorf("the result is a %s, not a bool", result.Type().TypeName())
		}
		holds = result.Value() == true
		return nil
	})
	return holds, err
}

// budgetVariable carries the Budget to the nodes of a program. No expression can spell its name.
const budgetVariable = "@budget"

// variables is what one evaluation can see.
type variables struct {
	self   map[string]any
	budget *Budget
}

// ResolveName implements interpreter.Activation.
func (v variables) ResolveName(name string) (any, bool) {
	if name == budgetVariable {
		return v.budget, true
	}
	return v.self, name == "self"
}

// Parent implements interpreter.Activation.
func (variables) Parent() interpreter.Activation { return nil }

func budgetOf(frame *interpreter.ExecutionFrame) *Budget {
	budget, _ := frame.ResolveName(budgetVariable)
	return budget.(*Budget)
}

// Self is a value as an expression sees it. Integers that fit 64 bits compare exactly.
func Self(v value.Value) (map[string]any, error) {
	document, err := v.Document()
	return AsSelf(document), err
}

// AsSelf makes the Document of a value its Self, in place.
func AsSelf(document map[string]any) map[string]any {
	withNumbers(document)
	return document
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
