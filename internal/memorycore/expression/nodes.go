package expression

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

type node = interpreter.InterpretableV2

// decorate replaces a node of the program with one that pays first.
// It leaves literals and their conversions, which CEL works out once and which maxBytes keeps small.
func (p *plan) decorate(n node) (node, error) {
	if cost, isCondition := p.rounds[n.ID()]; isCondition {
		return &prepaid{node: n, cost: cost}, nil
	}
	switch n := n.(type) {
	case interpreter.InterpretableConstructor:
		return p.paidConstructor(n), nil
	case interpreter.InterpretableCall:
		if len(n.Args()) == 0 || overloads.IsTypeConversionFunction(n.Function()) && allConstant(n.Args()) {
			return n, nil
		}
		return p.paidCall(n)
	}
	return n, nil
}

func (p *plan) paidConstructor(n interpreter.InterpretableConstructor) node {
	isList, isMap, count := n.Type() == types.ListType, n.Type() == types.MapType, int64(len(n.InitVals()))
	switch {
	case (isList || isMap) && allConstant(n.InitVals()):
		return n
	case p.shortLived[n.ID()]:
		return &prepaid{node: n, cost: 15}
	case isList:
		return &prepaid{node: n, cost: Cost(15 + count), bytes: 128 + slotBytes*count}
	}
	return &prepaid{node: n, cost: Cost(100 + 10*count), bytes: 400 + 2*slotBytes*count}
}

func allConstant(nodes []node) bool {
	return !slices.ContainsFunc(nodes, func(n node) bool {
		_, constant := n.(interpreter.InterpretableConst)
		return !constant
	})
}

// prepaid is a node with a fixed price.
type prepaid struct {
	node
	cost  Cost
	bytes int64
}

// Exec implements interpreter.InterpretableV2.
func (p *prepaid) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	budget := budgetOf(frame)
	budget.Spend(p.cost)
	budget.Hold(p.bytes)
	return p.node.Exec(frame)
}

// Eval implements interpreter.Interpretable.
func (p *prepaid) Eval(vars interpreter.Activation) ref.Val { return p.Exec(interpreter.AsFrame(vars)) }

// call evaluates its operands, pays the price that they give, and only then runs its function.
type call struct {
	node
	operands []node
	pay      price
	run      func(budget *Budget, args []ref.Val) ref.Val
}

func (p *plan) paidCall(n interpreter.InterpretableCall) (node, error) {
	pay, special := p.prices[n.ID()]
	if !special {
		pay = priceOf(n.Function())
	}
	c := &call{node: n, operands: n.Args(), pay: pay}
	switch name := n.Function(); name {
	case operators.Equals, operators.NotEquals:
		c.run = func(_ *Budget, args []ref.Val) ref.Val {
			return types.Bool((types.Equal(args[0], args[1]) == types.True) == (name == operators.Equals))
		}
	case overloads.Matches:
		return c, c.useMatcher(p.budget)
	default:
		code := cmp.Or(p.implementations[n.OverloadID()], p.implementations[name])
		if code == nil {
			return nil, fmt.Errorf("%s cannot be called", name)
		}
		c.run = func(_ *Budget, args []ref.Val) ref.Val { return invoke(name, code, args) }
		if name == operators.Add && !special {
			c.run = func(_ *Budget, args []ref.Val) ref.Val { return add(code, args) }
		}
	}
	return c, nil
}

// Eval implements interpreter.Interpretable.
func (c *call) Eval(vars interpreter.Activation) ref.Val { return c.Exec(interpreter.AsFrame(vars)) }

// Exec implements interpreter.InterpretableV2.
func (c *call) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	budget := budgetOf(frame)
	beforeOperands := budget.Held()
	args := make([]ref.Val, len(c.operands))
	for i, operand := range c.operands {
		if args[i] = operand.Exec(frame); types.IsError(args[i]) {
			return args[i]
		}
	}
	beforeCall := budget.Held()
	budget.Spend(5)
	c.pay(budget, args)
	result := c.run(budget, args)
	switch result := result.(type) {
	case types.Bool, types.Int, types.Uint, types.Double:
		// Such a result refers to nothing, so the memory of the operands is free again.
		budget.ReleaseTo(beforeOperands)
	case types.String:
		budget.ReleaseTo(min(budget.Held(), beforeCall+int64(len(result))))
	case *types.Err:
		budget.Spend(50)
	}
	return result
}

func invoke(name string, code *functions.Overload, args []ref.Val) ref.Val {
	switch {
	case code.OperandTrait != 0 && !args[0].Type().HasTrait(code.OperandTrait): // the operand is of the wrong type
	case len(args) == 1 && code.Unary != nil:
		return code.Unary(args[0])
	case len(args) == 2 && code.Binary != nil:
		return code.Binary(args[0], args[1])
	case code.Function != nil:
		return code.Function(args...)
	}
	return types.NewErr("no such overload: %s", name)
}

// add copies two lists into one. CEL would only link them, and reading an element would then have no fixed price.
func add(code *functions.Overload, args []ref.Val) ref.Val {
	left, leftIsList := args[0].(traits.Lister)
	right, rightIsList := args[1].(traits.Lister)
	if !leftIsList || !rightIsList {
		return invoke(operators.Add, code, args)
	}
	sum := make([]ref.Val, 0, count(left)+count(right))
	for _, list := range []traits.Lister{left, right} {
		for i := range count(list) {
			sum = append(sum, list.Get(types.Int(i)))
		}
	}
	return types.NewRefValList(types.DefaultTypeAdapter, sum)
}

// useMatcher makes c a call of matches. A constant pattern is compiled now, and any other at each call.
func (c *call) useMatcher(compiling *Budget) (err error) {
	var constant *Pattern
	if literal, ok := c.operands[1].(interpreter.InterpretableConst); ok {
		if constant, err = CompilePattern(text(literal.Value()), compiling); err != nil {
			return err
		}
	}
	c.run = func(budget *Budget, args []ref.Val) ref.Val {
		if args[0].Type() != types.StringType || args[1].Type() != types.StringType {
			return types.NewErr("no such overload: %s", overloads.Matches)
		}
		pattern := constant
		if pattern == nil {
			var err error
			if pattern, err = CompilePattern(text(args[1]), budget); err != nil {
				return types.WrapErr(err)
			}
		}
		return types.Bool(pattern.Matches(text(args[0]), budget))
	}
	return nil
}
