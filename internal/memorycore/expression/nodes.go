package expression

import (
	"slices"

	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

type node = interpreter.InterpretableV2

// decorate replaces a node of the program with one that pays first.
// It leaves literals and their conversions, which CEL works out once and which MaxBytes keeps small.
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
	case p.dropped[n.ID()]:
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
