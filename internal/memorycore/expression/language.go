package expression

import (
	"cmp"
	"sync"

	"github.com/google/cel-go/cel"
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/ext"
)

// language is the CEL that users may write.
type language struct {
	*cel.Env
	// implementations holds the code of each function, by overload and by name.
	implementations map[string]*functions.Overload
	declarations    map[string]*decls.FunctionDecl
}

var environment = sync.OnceValues(func() (*language, error) {
	env, err := cel.NewEnv(
		cel.Variable("self", cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.ParserExpressionSizeLimit(maxBytes),
		ext.Strings(),
	)
	if err != nil {
		return nil, err
	}
	if env, err = env.Extend(cel.Macros(limitCopying(env.Macros())...)); err != nil {
		return nil, err
	}
	implementations := map[string]*functions.Overload{}
	for _, function := range env.Functions() {
		bindings, err := function.Bindings()
		if err != nil {
			return nil, err
		}
		for _, binding := range bindings {
			implementations[binding.Operator] = binding
		}
	}
	return &language{env, implementations, env.Functions()}, nil
})

// payToCheck pays for checking a tree's types and making its program. The checker copies all the
// type variables that it has met so far for each overload that it tries, and for each element of a literal.
func (l *language) payToCheck(tree *celast.AST, budget *Budget) {
	nodes := nodesOf(tree.Expr())
	var attempts, variables int
	for _, node := range nodes {
		elements := len(elementsOf(node))
		attempts += 1 + elements
		switch node.Kind() {
		case celast.ListKind, celast.MapKind:
			if elements == 0 {
				variables += 2
			}
		case celast.CallKind:
			name := node.AsCall().FunctionName()
			for _, overload := range cmp.Or(l.declarations[name], l.declarations["optional."+name]).OverloadDecls() {
				attempts++
				variables += len(overload.TypeParams())
			}
		}
	}
	budget.Spend(1000*Cost(len(nodes)) + 5*Cost(attempts)*Cost(variables))
	budget.Hold(32<<10 + 512*int64(len(nodes)))
}

// limitCopying returns replacements for the macros that copy their target. Each link of a chain
// x.optMap(...).optMap(...) doubles the syntax tree, so that thirty would fill the memory while it is parsed.
func limitCopying(macros []cel.Macro) []cel.Macro {
	const maxCopiedNodes = 500
	var limited []cel.Macro
	for _, macro := range macros {
		name := macro.Function()
		if name != "optMap" && name != "optFlatMap" {
			continue
		}
		expand := func(factory cel.MacroExprFactory, target celast.Expr, args []celast.Expr) (celast.Expr, *cel.Error) {
			if len(nodesOf(target)) > maxCopiedNodes {
				return nil, factory.NewError(target.ID(), "too expensive to compile; chain fewer calls of "+name)
			}
			return macro.Expander()(factory, target, args)
		}
		limited = append(limited, cel.ReceiverMacro(name, macro.ArgCount(), expand))
	}
	return limited
}

// nodesOf lists a syntax tree, children first.
func nodesOf(root celast.Expr) []celast.Expr {
	var nodes []celast.Expr
	celast.PostOrderVisit(root, celast.NewExprVisitor(func(node celast.Expr) { nodes = append(nodes, node) }))
	return nodes
}
