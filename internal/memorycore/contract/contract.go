// Package contract compiles a ContentContract and checks values against it. It never alters a value.
package contract

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	// WriteBudget is the CEL cost that the values of one write may take together.
	WriteBudget expression.Budget = 5_000_000

	builtInKey      = "memory.content"
	maxKeyBytes     = 200
	maxRules        = 64
	maxMessageBytes = 1024
	schemaURL       = "mnemo:///contract"
)

// Contract is a compiled ContentContract. It is safe for concurrent use.
type Contract struct {
	pin    v1alpha1.PinnedContract
	schema *jsonschema.Schema
	rules  []rule
}

type rule struct {
	v1alpha1.ContractRule
	predicate *expression.Predicate
}

// BuiltIn is the default contract, which adds nothing to the checks that every value gets.
func BuiltIn() *Contract {
	return &Contract{pin: v1alpha1.PinnedContract{Key: builtInKey, Version: 1}}
}

// Named is the contract that a spec's optional reference means.
func Named(ref *v1alpha1.ContractReference) v1alpha1.ContractReference {
	if ref == nil {
		return Reference(BuiltIn().pin)
	}
	return *ref
}

// Reference drops the digest from a pinned contract.
func Reference(pin v1alpha1.PinnedContract) v1alpha1.ContractReference {
	return v1alpha1.ContractReference{Key: pin.Key, Version: pin.Version}
}

// CheckReference refuses a reference that no contract could have.
func CheckReference(ref v1alpha1.ContractReference) error {
	if len(ref.Key) > maxKeyBytes || len(validation.IsDNS1123Subdomain(ref.Key)) > 0 {
		return refusal.Invalid("key", "must be at most %d lower-case letters, digits, dots and dashes", maxKeyBytes)
	}
	if ref.Version < 1 {
		return refusal.Invalid("version", "must be 1 or more")
	}
	return nil
}

// Digest covers a contract's checks, however their JSON is spelt.
func Digest(spec v1alpha1.ContentContractSpec) (string, error) {
	var schema []byte
	if len(spec.Schema) > 0 {
		var err error
		if schema, err = value.Canonical(spec.Schema); err != nil {
			return "", refusal.Under("schema", err)
		}
	}
	lines := []string{string(schema)}
	for _, r := range spec.Rules {
		lines = append(lines, r.Rule, r.Message)
	}
	return value.Digest(value.Marshal(lines)), nil
}

// Compile refuses a contract whose checks cannot run.
func Compile(spec v1alpha1.ContentContractSpec) (*Contract, error) {
	if err := CheckReference(v1alpha1.ContractReference{Key: spec.Key, Version: spec.Version}); err != nil {
		return nil, err
	}
	if spec.Key == builtInKey {
		return nil, refusal.Invalid("key", "%s is the built-in contract; choose another key", builtInKey)
	}
	if len(spec.Rules) > maxRules {
		return nil, refusal.New(v1alpha1.ReasonTooLarge, "rules", "has %d entries; the limit is %d", len(spec.Rules), maxRules)
	}
	digest, err := Digest(spec)
	if err != nil {
		return nil, err
	}
	c := &Contract{pin: v1alpha1.PinnedContract{Key: spec.Key, Version: spec.Version, Digest: digest}}
	if len(spec.Schema) > 0 {
		if c.schema, err = compileSchema(spec.Schema); err != nil {
			return nil, refusal.Invalid("schema", "%v", err)
		}
	}
	for i, r := range spec.Rules {
		predicate, err := expression.Compile(r.Rule)
		if err := cmp.Or(refusal.Under("rule", err), value.CheckNote("message", r.Message, maxMessageBytes)); err != nil {
			return nil, refusal.At("rules", i, err)
		}
		c.rules = append(c.rules, rule{r, predicate})
	}
	return c, nil
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a contract can load nothing from outside; copy the schema under $defs")
}

func compileSchema(text []byte) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(noLoader{})
	compiler.AssertFormat()
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, err
	}
	return schema, checkExpansion(schema)
}

// Pin is what a Memories stores to name exactly these checks.
func (c *Contract) Pin() v1alpha1.PinnedContract { return c.pin }

// Name is the name of the contract's object.
func (c *Contract) Name() string { return naming.Contract(c.pin.Key, c.pin.Version) }

// Check refuses a value that breaks the contract, naming the field and the rule.
func (c *Contract) Check(v value.Value, budget *expression.Budget) error {
	if c.schema != nil {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(value.Marshal(v)))
		if err != nil {
			return err
		}
		if failure, ok := errors.AsType[*jsonschema.ValidationError](c.schema.Validate(document)); ok {
			return c.schemaViolation(failure)
		}
	}
	if len(c.rules) == 0 {
		return nil
	}
	self, err := expression.Self(v)
	if err != nil {
		return err
	}
	for i, r := range c.rules {
		holds, err := r.predicate.Holds(self, budget)
		if err != nil {
			return c.violation("", "rules[%d] (%s) could not be evaluated: %v", i, r.Rule, err)
		}
		if !holds {
			return c.violation("", "%s (rules[%d]: %s)", cmp.Or(r.Message, "a rule is false"), i, r.Rule)
		}
	}
	return nil
}

// CheckStored is Check for one value that a collection holds already.
func (c *Contract) CheckStored(v value.Value) error { return c.Check(v, new(WriteBudget)) }

var english = message.NewPrinter(language.English)

func (c *Contract) schemaViolation(failure *jsonschema.ValidationError) error {
	for len(failure.Causes) > 0 {
		// The validator walks maps, so its own order differs from run to run.
		failure = slices.MinFunc(failure.Causes, func(a, b *jsonschema.ValidationError) int {
			return cmp.Or(slices.Compare(a.InstanceLocation, b.InstanceLocation), strings.Compare(a.SchemaURL, b.SchemaURL))
		})
	}
	_, location, _ := strings.Cut(failure.SchemaURL, "#")
	keyword := strings.Join(append([]string{location}, failure.ErrorKind.KeywordPath()...), "/")
	return c.violation(strings.Join(failure.InstanceLocation, "."), "%.300s (schema: #%s)", failure.ErrorKind.LocalizedString(english), keyword)
}

func (c *Contract) violation(field, format string, args ...any) error {
	return refusal.New(v1alpha1.ReasonContractViolation, field, "breaks contract %s: %s", c.Name(), fmt.Sprintf(format, args...))
}

// CheckUnchanged refuses any change to a contract, since collections rely on its checks.
func CheckUnchanged(before, after v1alpha1.ContentContractSpec) error {
	was, _ := Digest(before) // it was checked when it was created
	if is, err := Digest(after); err != nil || is != was || before.Key != after.Key || before.Version != after.Version {
		return refusal.Invalid("spec", "cannot change; create %s and name that in spec.contentContract", naming.Contract(before.Key, before.Version+1))
	}
	return nil
}
