package expression

import (
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// price pays for the most that a call can cost with these operands. It must expect operands of the wrong type.
type price func(b *Budget, args []ref.Val)

// slotBytes is an element of a list, and the box around its value.
const slotBytes = 32

// priceOf returns the price of a function. One that is not listed is priced as if it rewrote all its operands.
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
	_, optional := args[0].(*types.Optional)
	if optional || count(args[0]) > 0 && count(args[0]) == count(args[1]) {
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

// occurrences counts the second operand in the first. The operand at limitAt, if there is one, limits the count.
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

// walk pays for visiting all of a value, and returns about the length that it has when printed.
// A part that the value holds many times counts each time, since comparing and printing visit it each time.
func walk(b *Budget, v ref.Val) (printed int64) {
	printed = 8 + length(v)
	switch v := v.(type) {
	case types.Double:
		printed = 100 // 1e308 is printed in full
	case *types.Optional:
		if v.HasValue() {
			printed += walk(b, v.GetValue())
		}
	case traits.Lister:
		b.Spend(Cost(20 + 10*count(v)))
		for i := range count(v) {
			printed += walk(b, v.Get(types.Int(i)))
		}
	case traits.Mapper:
		b.Spend(Cost(40 + 30*count(v)))
		for keys := v.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			member, _ := v.Find(key)
			printed += walk(b, key) + walk(b, member)
		}
	}
	b.Spend(Cost(4 + printed/32))
	return printed
}

// text is the value if it is a string, and otherwise empty.
func text(v ref.Val) string {
	s, _ := v.(types.String)
	return string(s)
}

// length is the number of bytes in a string or bytes, and zero for anything else.
func length(v ref.Val) int64 {
	bytes, _ := v.(types.Bytes)
	return int64(len(bytes) + len(text(v)))
}

// count is the number of entries in a list or map, and zero for anything else.
func count(v ref.Val) int64 {
	switch v.(type) {
	case traits.Lister, traits.Mapper:
		return int64(v.(traits.Sizer).Size().(types.Int))
	}
	return 0
}
