package expression

import (
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
)

// plan is what the syntax tree of one expression says about its costs.
//
// CEL's own cost limit charges a call after it has run, which is too late. Here an evaluation pays
// in two ways. Each pass over the expression, or over the body of a loop, pays for all of its nodes.
// Each call pays by the size of its operands. Any other work that depends on a size is wrapped in a call.
type plan struct {
	*language
	// budget pays for compiling.
	budget *Budget
	// rounds has the cost of one round of each loop, by the id of the loop's condition.
	rounds map[int64]Cost
	// prices has, by id, the calls that are not priced by their function's name.
	prices map[int64]price
	// shortLived has the ids of the lists that are dropped at once, and so pay for no memory.
	shortLived map[int64]bool
}

// wrapOperands puts a call of dyn(), which changes no value, around each operand whose size matters although it is
// passed to no function. A key is hashed, a loop copies the keys of a map, and an error may print an element.
func (p *plan) wrapOperands(tree *celast.AST) {
	factory, lastID := celast.NewExprFactory(), celast.MaxID(tree)
	wrap := func(node celast.Expr, pay price) {
		if node.Kind() == celast.LiteralKind {
			return
		}
		// The operand keeps its id, by which the type checker's findings are stored.
		operand := factory.NewUnspecifiedExpr(node.ID())
		operand.SetKindCase(node)
		lastID++
		node.SetKindCase(nil)
		node.RenumberIDs(func(int64) int64 { return lastID })
		node.SetKindCase(factory.NewCall(lastID, overloads.TypeConvertDyn, operand))
		p.prices[lastID] = pay
	}
	for _, node := range nodesOf(tree.Expr()) {
		pay := pricePrintable
		if node.Kind() == celast.StructKind {
			pay = priceMessageField
		}
		for _, element := range elementsOf(node) {
			wrap(element, pay)
		}
		if call := node.AsCall(); call.FunctionName() == operators.Index || call.FunctionName() == operators.OptIndex {
			wrap(call.Args()[1], pricePrintable)
		}
		if node.Kind() != celast.ComprehensionKind {
			continue
		}
		loop := node.AsComprehension()
		wrap(loop.IterRange(), priceKeys)
		if loop.AccuVar() != parser.HiddenAccumulatorName {
			wrap(loop.AccuInit(), priceNothing)
		}
	}
}

// hasManyContainers reports whether the operands must be wrapped before the types are checked. Wrapping hides their
// types, which could otherwise grow until checking never ends: each .map(x, {x: x}) doubles one.
// Most expressions have few containers. They keep their types, and so their authors get better errors.
func hasManyContainers(tree *celast.AST) bool {
	const many = 6
	count := 0
	for _, node := range nodesOf(tree.Expr()) {
		if node.Kind() == celast.ListKind || node.Kind() == celast.MapKind || len(elementsOf(node)) > 0 {
			count++
		}
	}
	return count >= many
}

// elementsOf lists what a node puts into a container, whose type then includes theirs.
func elementsOf(node celast.Expr) []celast.Expr {
	var elements []celast.Expr
	switch node.Kind() {
	case celast.ListKind:
		return node.AsList().Elements()
	case celast.MapKind:
		for _, entry := range node.AsMap().Entries() {
			elements = append(elements, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case celast.StructKind:
		for _, field := range node.AsStruct().Fields() {
			elements = append(elements, field.AsStructField().Value())
		}
	case celast.CallKind:
		switch call := node.AsCall(); call.FunctionName() {
		case "of", "optional.of", "ofNonZeroValue", "optional.ofNonZeroValue", overloads.TypeConvertType:
			return call.Args()
		}
	}
	return elements
}

// priceOnePass is the cost of visiting a node, and those below it, once. It also notes what a round of each loop costs.
// Loops is the number of loops around the node, each of which makes finding a variable take longer.
func (p *plan) priceOnePass(node celast.NavigableExpr, loops Cost) Cost {
	cost := 3 + loops
	switch node.Kind() {
	case celast.LiteralKind:
		text, _ := node.AsLiteral().(types.String)
		return Cost(len(text) / 16)
	case celast.SelectKind:
		cost += Cost(5 + len(node.AsSelect().FieldName())/16)
	case celast.ComprehensionKind:
		cost += 30
		loops++
	case celast.CallKind:
		call := node.AsCall()
		if call.FunctionName() == operators.Add && call.Args()[0].AsIdent() == parser.HiddenAccumulatorName {
			// This is how map and filter add an element: @result + [element]. The small list is dropped at once.
			p.prices[node.ID()], p.shortLived[call.Args()[1].ID()] = priceAppend, true
		}
	}
	for _, child := range node.Children() {
		below := p.priceOnePass(child, loops)
		if node.Kind() == celast.ComprehensionKind && child.ID() == node.AsComprehension().LoopStep().ID() {
			p.rounds[node.AsComprehension().LoopCondition().ID()] = 10 + below
		}
		cost += below
	}
	return cost
}
