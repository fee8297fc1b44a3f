package expression

import (
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// price pays for the worst that a call can do with these operands, whose types may be wrong for it.
type price func(b *Budget, args []ref.Val)

// slotBytes is an element of a list, and the box around its value.
const slotBytes = 32

// priceOf gives a function that it does not know the price of one that rewrites all its operands.
func priceOf(function string) price {
	switch function {
	case overloads.Matches, // pays as it goes
		overloads.TypeConvertDyn, overloads.TypeConvertType,
		"optional.of", "optional.ofNonZeroValue", "hasValue", "value", "first", "last":
		return priceNothing
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater,
		operators.GreaterEquals, overloads.StartsWith, overloads.EndsWith:
		return priceComparison
	case operators.In:
		return priceIn
	case operators.Add:
		return priceAdd
	case overloads.Size:
		return func(b *Budget, args []ref.Val) { b.Spend(Cost(length(args[0]) / 4)) }
	case overloads.Contains:
		return func(b *Budget, args []ref.Val) { b.Spend(searchCost(len(text(args[0])), len(text(args[1])))) }
	case "indexOf", "lastIndexOf":
		return priceIndexOf
	case "replace":
		return priceReplace
	case "split":
		return priceSplit
	case "join":
		return priceJoin
	case "format":
		return priceFormat
	}
	if strings.HasPrefix(function, "get") {
		return priceTimeZone
	}
	return priceRewrite
}

func priceNothing(*Budget, []ref.Val) {}

// priceRewrite covers a pass over every operand, with a copy of it as runes and a result of about its size.
func priceRewrite(b *Budget, args []ref.Val) {
	for _, arg := range args {
		bytes := length(arg)
		if count(arg) > 0 {
			bytes = walk(b, arg)
		}
		b.Spend(Cost(2 * bytes))
		b.Hold(5 * bytes)
	}
}

// priceTimeZone covers getHours and its like, which read a file if they are given the name of a zone.
func priceTimeZone(b *Budget, args []ref.Val) {
	b.Spend(Cost(2000 * (len(args) - 1)))
	priceRewrite(b, args)
}

// priceFormat adds the slow arithmetic of clauses such as %.100e.
func priceFormat(b *Budget, args []ref.Val) {
	b.Spend(Cost(1500 * strings.Count(text(args[0]), "%")))
	priceRewrite(b, args)
}

// pricePrintable makes sure that there is room to print a value, as an error about it would.
func pricePrintable(b *Budget, args []ref.Val) {
	defer b.ReleaseTo(b.Held())
	b.Hold(3 * walk(b, args[0]))
}

// priceMessageField covers turning a value into protobuf messages, as google.protobuf.ListValue{values: x} does.
func priceMessageField(b *Budget, args []ref.Val) {
	printed := walk(b, args[0])
	b.Spend(Cost(10 * printed))
	b.Hold(32 * printed)
}

func priceKeys(b *Budget, args []ref.Val) {
	if _, isMap := args[0].(traits.Mapper); isMap {
		b.Spend(Cost(5 * count(args[0])))
	}
}

func priceComparison(b *Budget, args []ref.Val) {
	b.Spend(Cost(min(length(args[0]), length(args[1])) / 64))
	if _, optional := args[0].(*types.Optional); optional || count(args[0]) > 0 && count(args[0]) == count(args[1]) {
		walk(b, args[0])
	}
}

// priceIn takes a walk over the left operand as the cost of comparing it with one element.
func priceIn(b *Budget, args []ref.Val) {
	before := b.Left()
	walk(b, args[0])
	if _, isList := args[1].(traits.Lister); isList {
		b.Spend((before - b.Left()) * Cost(count(args[1])))
	}
}

func priceAdd(b *Budget, args []ref.Val) {
	for _, arg := range args {
		b.Spend(Cost(length(arg)/16 + 5*count(arg)))
		b.Hold(length(arg) + slotBytes*count(arg))
	}
}

// priceAppend is for the list that map or filter builds, which grows in place.
func priceAppend(b *Budget, args []ref.Val) { priceAdd(b, args[1:]) }

// searchCost is the cost of finding a needle with the strings package, which may compare a long one again and again.
func searchCost(haystack, needle int) Cost { return Cost(haystack) * Cost(512+needle) / 4096 }

// priceIndexOf covers a search that compares the needle at every position.
func priceIndexOf(b *Budget, args []ref.Val) {
	b.Spend(Cost(length(args[0]) * length(args[1]) / 8))
	priceRewrite(b, args)
}

// occurrences counts where the second operand is in the first, up to the limit in the operand at limitAt, if there is one.
func occurrences(b *Budget, args []ref.Val, limitAt int) int64 {
	haystack, needle := text(args[0]), text(args[1])
	b.Spend(Cost(len(haystack)/2) + 3*searchCost(len(haystack), len(needle)))
	found := int64(strings.Count(haystack, needle))
	if limitAt < len(args) {
		if limit, ok := args[limitAt].(types.Int); ok && limit >= 0 {
			return min(found, int64(limit))
		}
	}
	return found
}

func priceReplace(b *Budget, args []ref.Val) {
	found := occurrences(b, args, 3)
	result := length(args[0]) + found*length(args[2])
	b.Hold(result)
	b.Spend(Cost(3*found + result/16))
}

func priceSplit(b *Budget, args []ref.Val) {
	parts := occurrences(b, args, 2) + 1
	b.Hold(64 + 16*parts)
	b.Spend(Cost(10 + 3*parts))
}

func priceJoin(b *Budget, args []ref.Val) {
	result := walk(b, args[0])
	if len(args) > 1 {
		result += count(args[0]) * length(args[1])
	}
	b.Hold(2 * result)
	b.Spend(Cost(result / 4))
}
