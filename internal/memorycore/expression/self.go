package expression

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Self is a value as an expression sees it. Integers that fit 64 bits compare exactly.
func Self(v value.Value) (map[string]any, error) {
	self := map[string]any{"content": v.Content}
	if v.Metadata == nil {
		return self, nil
	}
	var metadata any
	dec := json.NewDecoder(bytes.NewReader(v.Metadata))
	dec.UseNumber()
	if err := dec.Decode(&metadata); err != nil {
		return nil, err
	}
	self["metadata"] = withNumbers(metadata)
	return self, nil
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
