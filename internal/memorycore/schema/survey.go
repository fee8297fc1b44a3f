package schema

import (
	"strconv"
	"strings"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
)

// survey measures a schema's document. A $ref can point anywhere, so any object or boolean counts as a subschema.
type survey struct {
	budget *expression.Budget

	subschemas, references  int64
	deepest, longestPointer int64
	ids, longestID          int64
	dynamicAnchors          []string
}

// payToCompile pays for what the library will do with a document, since nothing can stop it once it has begun.
// It returns the URL fragments of the objects that have a $dynamicAnchor.
func payToCompile(document any, budget *expression.Budget) []string {
	s := survey{budget: budget}
	s.visit(document, "", 0, false)
	// The library looks for each subschema in a list of all the others.
	budget.Spend(expression.Cost(s.subschemas * s.subschemas * (1 + s.longestPointer/128)))
	// An $id is a URL relative to those around it, and each subschema is compared with each such URL.
	urlBytes := s.longestID * min(s.ids, s.deepest+1)
	budget.Hold(s.ids * urlBytes)
	budget.Spend(expression.Cost(s.subschemas*s.ids*(2+urlBytes/128) + (s.ids+s.references)*urlBytes))
	// A reference to a place where it expected no subschema makes it copy its index, and check all below that place again.
	budget.Spend(expression.Cost(s.references * (10*s.subschemas + 30*s.ids)))
	budget.Spend(expression.Cost(min(s.references, s.deepest) * s.subschemas * subschemaCost))
	return s.dynamicAnchors
}

// subschemaCost is that of checking one subschema against the metaschema.
const subschemaCost = 2000

// pointerEscapes makes a key part of a JSON Pointer in a URL fragment.
var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1", "%", "%25")

// visit pays for one value. Listed is set for the elements of an enum and its like, which may be very many.
func (s *survey) visit(v any, pointer string, depth int64, listed bool) {
	object, isObject := v.(map[string]any)
	elements, isArray := v.([]any)
	_, isBool := v.(bool)
	if !isObject && !isArray {
		text, _ := v.(string)
		s.budget.Spend(100 + 4*weight(v))
		s.budget.Hold(int64(64 + len(text)))
	}
	if listed && !isObject && !isArray && !isBool {
		return
	}
	// The pointer is kept in several forms, and each error about the value repeats it.
	length := int64(len(pointer))
	s.budget.Spend(expression.Cost(300 + length*(1+depth/4)))
	s.budget.Hold(512 + 12*length)
	s.deepest, s.longestPointer = max(s.deepest, depth), max(s.longestPointer, length)
	if isObject || isBool {
		s.subschemas++
		s.budget.Spend(subschemaCost)
	}
	listed = strings.HasSuffix(pointer, "/enum") || strings.HasSuffix(pointer, "/examples")
	for i, element := range elements {
		s.budget.Spend(expression.Cost(length / 8))
		s.visit(element, pointer+"/"+strconv.Itoa(i), depth+1, listed)
	}
	for key, member := range object {
		if text, isString := member.(string); isString {
			s.note(key, text, pointer)
		}
		s.visit(member, pointer+"/"+pointerEscapes.Replace(key), depth+1, false)
	}
}

func (s *survey) note(keyword, text, pointer string) {
	switch keyword {
	case "$dynamicAnchor":
		s.dynamicAnchors = append(s.dynamicAnchors, pointer)
		s.references++
		s.ids++
	case "$ref", "$dynamicRef", "$recursiveRef":
		s.references++
	case "$id", "id", "$anchor":
		s.ids++
		s.longestID = max(s.longestID, int64(len(text)))
	}
}
