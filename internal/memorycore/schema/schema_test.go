package schema_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/schema"
)

func newBudget() *expression.Budget { return expression.NewBudget(expression.Second, nil) }

// expand draws one of the forms, and fills each @ in it with another, down to the leaves.
func expand(t *rapid.T, depth int, forms, leaves []string) string {
	if depth == 0 {
		return rapid.SampledFrom(leaves).Draw(t, "leaf")
	}
	parts := strings.Split(rapid.SampledFrom(forms).Draw(t, "form"), "@")
	for i := range len(parts) - 1 {
		parts[i] += expand(t, rapid.IntRange(0, depth-1).Draw(t, "depth"), forms, leaves)
	}
	return strings.Join(parts, "")
}

var (
	schemaForms = []string{
		`{"allOf":[@,@]}`, `{"anyOf":[@,@]}`, `{"oneOf":[@,@]}`, `{"not":@}`, `{"if":@,"then":@,"else":@}`, `{"items":@}`,
		`{"properties":{"a":@},"additionalProperties":@}`, `{"patternProperties":{"^b":@}}`, `{"propertyNames":@}`,
		`{"anyOf":[@,@],"unevaluatedProperties":@}`, `{"allOf":[@],"unevaluatedItems":@}`, `{"prefixItems":[@]}`,
		`{"contains":@,"maxContains":1}`, `{"dependentSchemas":{"a":@}}`, `{"dependencies":{"b":@}}`,
	}
	schemaLeaves = []string{
		`true`, `false`, `{"type":"integer"}`, `{"uniqueItems":true}`, `{"properties":{"a":true}}`, `{"required":["b"]}`,
		`{"enum":[1,"a",[1]]}`, `{"pattern":"^a"}`, `{"format":"regex"}`, `{"$ref":"#/$defs/d"}`, `{"$ref":"#"}`,
		`{"$dynamicRef":"#node"}`, `{"$recursiveRef":"#"}`, `{"$ref":"https://json-schema.org/draft/2020-12/schema"}`,
	}
	dialects = []string{
		`"$dynamicAnchor":"node"`, `"$schema":"https://json-schema.org/draft/2019-09/schema","$recursiveAnchor":true`,
		`"$schema":"http://json-schema.org/draft-07/schema#"`,
	}
	valueForms  = []string{`[@]`, `[@,@]`, `[@,@,@]`, `{"a":@}`, `{"a":@,"b":@}`, `{"not":@}`}
	valueLeaves = []string{`1`, `1.0`, `-1`, `0.5`, `"a"`, `"("`, `"1"`, `null`, `true`, `[]`, `{}`}
)

func TestGuardsChangeNoVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := `{` + rapid.SampledFrom(dialects).Draw(t, "dialect") + `,"allOf":[` + expand(t, 3, schemaForms, schemaLeaves) +
			`],"$defs":{"d":` + expand(t, 1, schemaForms, schemaLeaves) + `}}`
		guarded, err := schema.Compile([]byte(text), newBudget())
		if err != nil && strings.Contains(err.Error(), "references expand") {
			t.Skip("too many references")
		}
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		compiler := jsonschema.NewCompiler()
		compiler.AssertFormat()
		if err := compiler.AddResource("mnemo:///plain", decode(t, text)); err != nil {
			t.Fatal(err)
		}
		plain := compiler.MustCompile("mnemo:///plain")
		for range 20 {
			v := expand(t, rapid.IntRange(0, 2).Draw(t, "nesting"), valueForms, valueLeaves)
			failure, err := guarded.Validate(decode(t, v), newBudget())
			if want := plain.Validate(decode(t, v)); err != nil || (failure == nil) != (want == nil) {
				t.Fatalf("%s on %s gave %v, %v, and the library alone %v", text, v, failure, err, want)
			}
		}
	})
}

func decode(t interface{ Fatal(...any) }, text string) (document any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		t.Fatal(err)
	}
	return document
}

func TestConcurrentValidationsPayFromTheirOwnBudgets(t *testing.T) {
	s, err := schema.Compile([]byte(`{"items":{"pattern":"^a+$"}}`), newBudget())
	if err != nil {
		t.Fatal(err)
	}
	spent := func() expression.Cost {
		budget := newBudget()
		if failure, err := s.Validate(decode(t, `[`+strings.Repeat(`"aaa",`, 2000)+`"a"]`), budget); failure != nil || err != nil {
			t.Errorf("got %v, %v", failure, err)
		}
		return expression.Second - budget.Left()
	}
	alone := spent()
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			if together := spent(); together != alone {
				t.Errorf("a validation cost %d beside others, and %d alone", together, alone)
			}
		})
	}
	all.Wait()
}
