package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

func spec(schema string, rules ...string) v1alpha1.ContentContractSpec {
	s := v1alpha1.ContentContractSpec{Key: "notes", Version: 1, Schema: []byte(schema)}
	for _, rule := range rules {
		s.Rules = append(s.Rules, v1alpha1.ContractRule{Rule: rule})
	}
	return s
}

func check(t *testing.T, s v1alpha1.ContentContractSpec, metadata string, budget expression.Cost) error {
	t.Helper()
	c, err := contract.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	v, err := value.New("text", []byte(metadata))
	if err != nil {
		t.Fatal(err)
	}
	return c.Check(v, expression.NewBudget(budget, nil))
}

func TestAContractSeesTheWholeExactValue(t *testing.T) {
	for _, c := range []struct {
		spec      v1alpha1.ContentContractSpec
		good, bad string
	}{
		{spec(`{"required":["metadata"]}`), `null`, ``},
		{spec(`{"properties":{"metadata":{"maximum":9007199254740992}}}`), `9007199254740992`, `9007199254740993`},
		{spec(`{"properties":{"metadata":{"format":"date"}}}`), `"2026-02-28"`, `"2026-02-30"`},
		{spec(``, `self.metadata.qty > 12`), `{"qty":30}`, `{"qty":7}`},
		{spec(``, `self.metadata.qty > 12`), `{"qty":12.5}`, `{}`},
		{spec(``, `self.metadata == 1234567890123456789`), `1234567890123456789`, `1234567890123456788`},
		{spec(``, `true`, `self.metadata`), `true`, `"true"`},
	} {
		if err := check(t, c.spec, c.good, contract.WriteBudget); err != nil {
			t.Errorf("%s was refused: %v", c.good, err)
		}
		if err := check(t, c.spec, c.bad, contract.WriteBudget); !refusal.Is(err, v1alpha1.ReasonContractViolation) {
			t.Errorf("%s gave %v", c.bad, err)
		}
	}
}

func TestAMisspeltFieldOfSelfIsRefused(t *testing.T) {
	for _, rule := range []string{`self.contnet == "x"`, `has(self.metdata) || self.content == ""`} {
		if _, err := contract.Compile(spec(``, rule)); err == nil || !strings.Contains(err.Error(), "it has content, metadata") {
			t.Errorf("%s gave %v", rule, err)
		}
	}
}

func TestAnExpensiveRuleIsStopped(t *testing.T) {
	list := "[" + strings.Repeat("1,", 999) + "1]"
	cubic := spec(``, `self.metadata.all(a, self.metadata.all(b, self.metadata.all(c, a+b+c > 0)))`)
	if err := check(t, cubic, list, contract.WriteBudget); err == nil || !strings.Contains(err.Error(), "too expensive") {
		t.Errorf("one expensive evaluation gave %v", err)
	}
	linear := `self.metadata.all(a, a > 0)`
	if err := check(t, spec(``, linear, linear), list, 100); err == nil || !strings.Contains(err.Error(), "too expensive") {
		t.Errorf("a spent budget gave %v", err)
	}
}

func TestASchemaThatWouldTakeExponentialTimeIsRefused(t *testing.T) {
	links := []string{`"d30":{}`}
	for i := range 30 {
		links = append(links, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%[2]d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	defs := strings.Join(links, ",")
	for schema, refused := range map[string]bool{
		`{"$ref":"#/$defs/d0","$defs":{` + defs + `}}`:                                                      true,
		`{"allOf":[{"additionalProperties":{"$ref":"#"}},{"additionalProperties":{"$ref":"#"}}]}`:           true,
		`{"anyOf":[{"items":{"$ref":"#"}},{"properties":{"left":{"$ref":"#"},"right":{"$ref":"#"}}},true]}`: false,
	} {
		if _, err := contract.Compile(spec(schema)); (err != nil) != refused {
			t.Errorf("%.80s gave %v", schema, err)
		}
	}
}

func TestOnlyChangedChecksChangeTheDigest(t *testing.T) {
	original := spec(`{"a":1,"b":2}`, `true`)
	if err := contract.CheckUnchanged(original, spec(`{"b":2, "a":1}`, `true`)); err != nil {
		t.Error(err)
	}
	for _, changed := range []v1alpha1.ContentContractSpec{spec(`{"a":1}`, `true`), spec(`{"a":1,"b":2}`, `!false`), spec(`{"a":1,"b":2}`)} {
		if contract.CheckUnchanged(original, changed) == nil {
			t.Errorf("%s, %v passed as unchanged", changed.Schema, changed.Rules)
		}
	}
}
