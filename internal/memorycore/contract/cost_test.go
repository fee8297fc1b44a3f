package contract_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func list(element string, count int) string {
	return "[" + strings.Join(slices.Repeat([]string{element}, count), ",") + "]"
}

// numbered joins count copies of format, each with its number and the next.
func numbered(format string, count int) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = strings.NewReplacer("<i>", fmt.Sprint(i), "<next>", fmt.Sprint(i+1)).Replace(format)
	}
	return strings.Join(parts, ",")
}

// ofMetadata applies a schema to the metadata. References to #/$defs/... find defs.
func ofMetadata(schema, defs string) v1alpha1.ContentContractSpec {
	return spec(`{"properties":{"metadata":` + schema + `},"$defs":{` + defs + `}}`)
}

func admit(t *testing.T, s v1alpha1.ContentContractSpec) *contract.Contract {
	t.Helper()
	c, err := contract.CompileNew(s, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// measure returns how many MiB work allocates, and logs its time for whoever tunes the prices.
func measure(t *testing.T, work func()) uint64 {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	work()
	runtime.ReadMemStats(&after)
	allocated := (after.TotalAlloc - before.TotalAlloc) >> 20
	t.Logf("%s, %d MiB", time.Since(began), allocated)
	return allocated
}

func TestACostlyValidationIsStoppedWithinItsBudget(t *testing.T) {
	times := func(n int, schema string) string { return `{"allOf":` + list(schema, n) + `}` }
	numbers, object := list("1", 3000), "{"+numbered(`"k<i>":1`, 20_000)+"}"
	long := `"` + strings.Repeat("a", 400_000) + `"`
	for name, c := range map[string]struct{ schema, defs, metadata string }{
		"errors": {
			`{"items":{"anyOf":` + list(`{"$ref":"#/$defs/a"}`, 60) + `}}`,
			`"a":{"anyOf":` + list(`{"type":"string"}`, 60) + `}`, numbers,
		},
		"successes":   {`{"items":` + times(60, `{"$ref":"#/$defs/a"}`) + `}`, `"a":` + times(60, `true`), numbers},
		"pattern":     {`{"pattern":"` + strings.Repeat("[a-z]{1000}", 4) + `b"}`, ``, long},
		"lengths":     {times(900, `{"minLength":1}`), ``, long},
		"regex":       {`{"items":{"format":"regex"}}`, ``, list(`"`+strings.Repeat("a{1000}", 50)+`"`, 1000)},
		"key pattern": {`{"patternProperties":{` + numbered(`"x<i>":true`, 500) + `}}`, ``, object},
		"key names":   {`{"propertyNames":` + times(500, `true`) + `}`, ``, object},
		"unevaluated": {`{"unevaluatedProperties":true,"allOf":` + list(`true`, 900) + `}`, ``, object},
		"indexes":     {`{"unevaluatedItems":true,"allOf":` + list(`true`, 900) + `}`, ``, list("1", 50_000)},
		"contains":    {times(500, `{"contains":true}`), ``, numbers},
		"required":    {`{"items":{"required":[` + numbered(`"k<i>"`, 2000) + `]}}`, ``, list("{}", 50_000)},
		"fractions":   {`{"items":` + times(50, `{"multipleOf":1e-999}`) + `}`, ``, list("1e999", 3000)},
		"enum":        {`{"items":{"enum":[` + numbered(`<next>e-999`, 500) + `,1]}}`, ``, numbers},
		"unique":      {times(500, `{"uniqueItems":true}`), ``, "[" + numbered(`<i>`, 3000) + "]"},
		"cycles": {
			`{"items":{"$ref":"#/$defs/d0"}}`,
			numbered(`"d<i>":{"$ref":"#/$defs/d<next>"}`, 300) + `,"d300":{"not":{"anyOf":` + list(`{"$ref":"#/$defs/d0"}`, 300) + `}}`, numbers,
		},
		"dynamic references": {
			`{"$ref":"inner"}`,
			`"hidden":{"$dynamicAnchor":"a","items":` + times(9, `{"$dynamicRef":"#a"}`) + `},` +
				`"inner":{"$id":"inner","$dynamicRef":"#a","$defs":{"a":{"$dynamicAnchor":"a"}}}`,
			strings.Repeat("[", 40) + strings.Repeat("]", 40),
		},
	} {
		t.Run(name, func(t *testing.T) {
			compiled := admit(t, ofMetadata(c.schema, c.defs))
			v, budget := value.Value{Content: "x", Metadata: []byte(c.metadata)}, expression.NewBudget(contract.WriteBudget/10, nil)
			var err error
			allocated := measure(t, func() { err = compiled.Check(v, budget) })
			if !refusal.Is(err, v1alpha1.ReasonContractViolation) || !strings.Contains(err.Error(), "too expensive") || allocated > 200 {
				t.Errorf("got %.200v after allocating %d MiB", err, allocated)
			}
		})
	}
}

func TestACostlyContractIsRefusedBeforeItIsCompiled(t *testing.T) {
	for name, s := range map[string]v1alpha1.ContentContractSpec{
		"subschemas": spec(`{"allOf":` + list(`true`, 200_000) + `}`),
		"mistakes":   spec(`{"allOf":` + list(`1`, 200_000) + `}`),
		"long paths": spec(`{"properties":{"` + strings.Repeat("k", 500_000) + `":{"allOf":` + list(`{}`, 2000) + `}}}`),
		"long ids":   spec(`{"$id":"` + strings.Repeat("k", 500_000) + `/","allOf":[` + numbered(`{"$id":"<i>"}`, 2000) + `]}`),
		"patterns":   spec(`{"allOf":[` + numbered(`{"pattern":"<i>`+strings.Repeat("a{1000}", 100)+`"}`, 500) + `]}`),
		"rules":      spec(``, slices.Repeat([]string{`self.content.matches('` + strings.Repeat("a{1000}", 100) + `')`}, 64)...),
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			allocated := measure(t, func() { _, err = contract.CompileNew(s, nil) })
			if !refusal.Is(err, v1alpha1.ReasonInvalid) || !strings.Contains(err.Error(), "too expensive") || allocated > 100 {
				t.Errorf("got %.200v after allocating %d MiB", err, allocated)
			}
		})
	}
}

func TestOrdinaryValuesFitTheBudgetOfAWrite(t *testing.T) {
	prose := strings.Repeat("The quick brown fox jumps over the lazy dog. ", 11_000)
	rules := slices.Repeat([]string{`has(self.metadata.topic) && !self.content.lowerAscii().contains('password')`}, 64)
	for name, c := range map[string]struct {
		spec              v1alpha1.ContentContractSpec
		content, metadata string
		count             int
	}{
		"a full batch": {
			spec(`{"properties":{"content":{"pattern":"^.{1,1000}$"}}}`, rules...), prose[:80], `{"topic":"a"}`, 4096,
		},
		"a word list": {
			spec(`{"properties":{"content":{"not":{"pattern":"(?i)\\b(` + strings.ReplaceAll(numbered(`word<i>s`, 200), ",", "|") + `)\\b"}}}}`),
			prose, `1`, 1,
		},
		"a vector":     {ofMetadata(`{"items":{"type":"number","minimum":-1,"maximum":1}}`, ``), "x", list("0.12345678", 45_000), 1},
		"a large enum": {ofMetadata(`{"enum":[`+numbered(`"code-<i>"`, 10_000)+`]}`, ``), "x", `"code-9999"`, 4096},
		"many fields": {
			ofMetadata(`{"properties":{`+numbered(`"field<i>":{"type":"string","maxLength":9,"description":"A field."}`, 1000)+`}}`, ``),
			"x", `{"field7":"a"}`, 4096,
		},
	} {
		t.Run(name, func(t *testing.T) {
			compiled, budget := admit(t, c.spec), expression.NewBudget(contract.WriteBudget, nil)
			measure(t, func() {
				for range c.count {
					if err := compiled.Check(value.Value{Content: c.content, Metadata: []byte(c.metadata)}, budget); err != nil {
						t.Fatal(err)
					}
				}
			})
			t.Logf("%d units, %d bytes", contract.WriteBudget-budget.Left(), compiled.Bytes())
		})
	}
}

func TestAStoredContractHasWiderLimitsThanANewOne(t *testing.T) {
	large := spec(`{"pattern":"` + strings.Repeat("a{1000}", 200) + `"}`)
	if _, err := contract.CompileNew(large, nil); err == nil {
		t.Error("it was admitted")
	}
	if _, err := contract.Compile(large); err != nil {
		t.Error(err)
	}
}

func TestACheckStopsWhenItsRequestEnds(t *testing.T) {
	done := make(chan struct{})
	close(done)
	for _, s := range []v1alpha1.ContentContractSpec{spec(`{"type":"object"}`), spec(``, `true`)} {
		err := admit(t, s).Check(value.Value{Content: "x"}, expression.NewBudget(contract.WriteBudget, done))
		if !errors.Is(err, expression.ErrAbandoned) {
			t.Errorf("checking gave %v", err)
		}
		if _, err := contract.CompileNew(s, done); !errors.Is(err, expression.ErrAbandoned) {
			t.Errorf("admitting gave %v", err)
		}
	}
}

func TestTheRefusalOfAStoredValueHoldsNothingOfIt(t *testing.T) {
	v := value.Value{Content: "secret text", Metadata: []byte(`{"secret key":"secret value"}`)}
	for _, s := range []v1alpha1.ContentContractSpec{
		spec(`{"properties":{"content":{"pattern":"^a"}}}`),
		ofMetadata(`{"additionalProperties":false}`, ``),
		ofMetadata(`{"additionalProperties":{"format":"date"}}`, ``),
		ofMetadata(`{"propertyNames":{"maxLength":1}}`, ``),
		spec(``, `self.metadata[self.content] == 1`),
		spec(``, `'a'.matches(self.content + '(')`),
	} {
		err := admit(t, s).CheckStored(v)
		if !refusal.Is(err, v1alpha1.ReasonContractViolation) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s%v gave %v", s.Schema, s.Rules, err)
		}
	}
}

func TestAStoredValueIsNotRefusedForItsCost(t *testing.T) {
	c, v := admit(t, spec(``, `self.content.replace('', self.content) != ''`)), value.Value{Content: strings.Repeat("a", 35_000)}
	if err := c.CheckStored(v); err != nil {
		t.Error(err)
	}
}
