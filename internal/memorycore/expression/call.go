package expression

import (
	"cmp"
	"fmt"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// call evaluates its operands, pays the price that they give, and only then runs its function.
type call struct {
	id       int64
	operands []node
	pay      price
	run      func(budget *Budget, args []ref.Val) ref.Val
}

func (p *plan) paidCall(n interpreter.InterpretableCall) (node, error) {
	pay, special := p.prices[n.ID()]
	if !special {
		pay = priceOf(n.Function())
	}
	c := &call{id: n.ID(), operands: n.Args(), pay: pay}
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

// ID implements interpreter.Interpretable.
func (c *call) ID() int64 { return c.id }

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
		// Nothing that was made on the way to such a result can still be reached.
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
	case code.OperandTrait != 0 && !args[0].Type().HasTrait(code.OperandTrait):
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
