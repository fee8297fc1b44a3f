package schema

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// uniqueItems replaces the library's keyword, whose hash is the same for [[1], 1] and [[1, 1]].
// Thousands of such elements would each be compared with all the others.
type uniqueItems struct{ schema *Schema }

// Validate implements jsonschema.SchemaExt.
func (u uniqueItems) Validate(ctx *jsonschema.ValidatorContext, v any) {
	elements, _ := v.([]any)
	budget, hash := u.schema.budget, sha256.New()
	defer budget.ReleaseTo(budget.Held())
	firstAt := map[[sha256.Size]byte]int{}
	for i, element := range elements {
		budget.Spend(50 + weight(element))
		budget.Hold(64)
		hash.Reset()
		u.writeCanonical(hash, element)
		sum := [sha256.Size]byte(hash.Sum(nil))
		if first, repeated := firstAt[sum]; repeated {
			ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		firstAt[sum] = i
	}
}

// writeCanonical writes the same text for two values exactly if JSON Schema calls them equal, like 1 and 1.0.
func (u uniqueItems) writeCanonical(w io.Writer, v any) {
	u.schema.budget.Spend(30)
	switch v := v.(type) {
	case string:
		u.schema.budget.Spend(16 * weight(v))
		_, _ = fmt.Fprintf(w, "s%d:%s", len(v), v)
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(v))
		_, _ = fmt.Fprintf(w, "n%s;", exact.RatString())
	case []any:
		_, _ = fmt.Fprintf(w, "a%d:", len(v))
		for _, element := range v {
			u.writeCanonical(w, element)
		}
	case map[string]any:
		_, _ = fmt.Fprintf(w, "o%d:", len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			u.writeCanonical(w, key)
			u.writeCanonical(w, v[key])
		}
	default:
		_, _ = fmt.Fprint(w, v)
	}
}
