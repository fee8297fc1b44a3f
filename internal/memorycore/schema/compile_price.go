package schema

import (
	"strconv"
	"strings"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
)

// measurement counts the parts of a schema. A $ref can point anywhere, so any object or boolean is a subschema.
type measurement struct {
	budget *expression.Budget

	subschemas, references  int64
	deepest, longestPointer int64
	ids, longestID          int64
	dynamicAnchors          []string
}

// payToCompile pays for what the library will do with a document, since nothing can stop it once it has begun.
// It returns the URL fragments of the objects that have a $dynamicAnchor.
func payToCompile(document any, budget *expression.Budget) []string {
	m := measurement{budget: budget}
	m.visit(document, "", 0, false)
	// The library looks for each subschema in a list of all the others.
	budget.Spend(expression.Cost(m.subschemas * m.subschemas * (1 + m.longestPointer/128)))
	// An $id is a URL relative to those around it, and each subschema is compared with each such URL.
	urlBytes := m.longestID * min(m.ids, m.deepest+1)
	budget.Hold(m.ids * urlBytes)
	budget.Spend(expression.Cost(m.subschemas*m.ids*(2+urlBytes/128) + (m.ids+m.references)*urlBytes))
	// If a $ref points where the library expected no subschema, it copies its index and checks all below again.
	budget.Spend(expression.Cost(m.references * (10*m.subschemas + 30*m.ids)))
	budget.Spend(expression.Cost(min(m.references, m.deepest) * m.subschemas * subschemaCost))
	return m.dynamicAnchors
}

// subschemaCost is that of checking one subschema against the metaschema.
const subschemaCost = 2000

// pointerEscapes makes a key part of a JSON Pointer in a URL fragment.
var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1", "%", "%25")

// visit pays for one value. Listed is set for the elements of an enum and its like, which may be very many.
func (m *measurement) visit(v any, pointer string, depth int64, listed bool) {
	object, isObject := v.(map[string]any)
	elements, isArray := v.([]any)
	_, isBool := v.(bool)
	if !isObject && !isArray {
		text, _ := v.(string)
		m.budget.Spend(100 + 4*weight(v))
		m.budget.Hold(int64(64 + len(text)))
	}
	if listed && !isObject && !isArray && !isBool {
		return
	}
	// The pointer is kept in several forms, and each error about the value repeats it.
	length := int64(len(pointer))
	m.budget.Spend(expression.Cost(300 + length*(1+depth/4)))
	m.budget.Hold(512 + 12*length)
	m.deepest, m.longestPointer = max(m.deepest, depth), max(m.longestPointer, length)
	if isObject || isBool {
		m.subschemas++
		m.budget.Spend(subschemaCost)
	}
	listed = strings.HasSuffix(pointer, "/enum") || strings.HasSuffix(pointer, "/examples")
	for i, element := range elements {
		m.budget.Spend(expression.Cost(length / 8))
		m.visit(element, pointer+"/"+strconv.Itoa(i), depth+1, listed)
	}
	for key, member := range object {
		if text, isString := member.(string); isString {
			m.note(key, text, pointer)
		}
		m.visit(member, pointer+"/"+pointerEscapes.Replace(key), depth+1, false)
	}
}

func (m *measurement) note(keyword, text, pointer string) {
	switch keyword {
	case "$dynamicAnchor":
		m.dynamicAnchors = append(m.dynamicAnchors, pointer)
		m.references++
		m.ids++
	case "$ref", "$dynamicRef", "$recursiveRef":
		m.references++
	case "$id", "id", "$anchor":
		m.ids++
		m.longestID = max(m.longestID, int64(len(text)))
	}
}
