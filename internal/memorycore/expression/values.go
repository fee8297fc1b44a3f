package expression

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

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
