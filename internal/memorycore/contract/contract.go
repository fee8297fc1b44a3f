// Package contract compiles a ContentContract and checks values against it. It never alters a value.
package contract

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/expression"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/schema"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	// WriteBudget is what checking the values of one write may cost together.
	WriteBudget = expression.Second
	// MaxBytes is the most memory that a compiled Contract can take.
	MaxBytes = 3 * expression.MaxMemory

	builtInKey      = "memory.content"
	maxKeyBytes     = 200
	maxRules        = 64
	maxMessageBytes = 1024
)

// Contract is a compiled ContentContract. It is safe for concurrent use.
type Contract struct {
	pin    v1alpha1.PinnedContract
	schema *schema.Schema
	rules  []rule
	bytes  int64
}

type rule struct {
	v1alpha1.ContractRule
	predicate *expression.Predicate
}

// BuiltIn is the default contract, which adds nothing to the checks that every value gets.
func BuiltIn() *Contract {
	return &Contract{pin: v1alpha1.PinnedContract{Key: builtInKey, Version: 1}}
}

// Named returns the contract that a spec's reference names, or the built-in one if the spec has none.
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

// Digest identifies a contract's checks. The spacing and key order of their JSON do not change it.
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

// CompileNew compiles a new contract, and refuses one whose checks cannot run or that is too expensive to compile.
// Done, if not nil, is closed when nobody waits for the answer any longer.
func CompileNew(spec v1alpha1.ContentContractSpec, done <-chan struct{}) (*Contract, error) {
	return compile(spec, expression.NewBudget(expression.Second, done))
}

// Compile is Admit for a contract that is stored already. Collections rely on it, so its limits are wider.
func Compile(spec v1alpha1.ContentContractSpec) (*Contract, error) {
	return compile(spec, expression.NewBudget(10*expression.Second, nil).WithMemory(MaxBytes))
}

func compile(spec v1alpha1.ContentContractSpec, budget *expression.Budget) (*Contract, error) {
	if err := CheckReference(v1alpha1.ContractReference{Key: spec.Key, Version: spec.Version}); err != nil {
		return nil, err
	}
	if spec.Key == builtInKey {
		return nil, refusal.Invalid("key", "%s is the built-in contract; choose another key", builtInKey)
	}
	if len(spec.Rules) > maxRules {
		return nil, refusal.TooLarge("rules", "has %d entries; the limit is %d", len(spec.Rules), maxRules)
	}
	digest, err := Digest(spec)
	if err != nil {
		return nil, err
	}
	c := &Contract{pin: v1alpha1.PinnedContract{Key: spec.Key, Version: spec.Version, Digest: digest}}
	if len(spec.Schema) > 0 {
		if c.schema, err = schema.Compile(spec.Schema, budget); err != nil {
			return nil, refusal.Under("schema", explainCost(err))
		}
	}
	for i, r := range spec.Rules {
		predicate, err := expression.Compile(r.Rule, budget)
		if err != nil {
			return nil, refusal.At("rules", i, refusal.Under("rule", explainCost(err)))
		}
		if err := value.CheckNote("message", r.Message, maxMessageBytes); err != nil {
			return nil, refusal.At("rules", i, err)
		}
		c.rules = append(c.rules, rule{r, predicate})
	}
	c.bytes = budget.Held()
	return c, nil
}

func explainCost(err error) error {
	if !errors.Is(err, expression.ErrTooExpensive) {
		return err
	}
	return refusal.Invalid("",
		"the contract is too expensive to compile; use fewer subschemas and rules, or smaller patterns")
}

// Pin is what a Memories stores to name exactly these checks.
func (c *Contract) Pin() v1alpha1.PinnedContract { return c.pin }

// Name is the name of the contract's object.
func (c *Contract) Name() string { return naming.ContractName(c.pin.Key, c.pin.Version) }

// Bytes is an upper estimate of the memory that the compiled contract takes.
func (c *Contract) Bytes() int64 { return c.bytes }

// CheckUnchanged refuses any change to a contract, since collections rely on its checks.
func CheckUnchanged(before, after v1alpha1.ContentContractSpec) error {
	was, _ := Digest(before) // it was checked when it was created
	is, err := Digest(after)
	if err == nil && is == was && before.Key == after.Key && before.Version == after.Version {
		return nil
	}
	next := naming.ContractName(before.Key, before.Version+1)
	return refusal.Invalid("spec", "cannot change; create %s and name that in spec.contentContract", next)
}

// breach is how a value breaks a contract.
type breach struct {
	// check names the keyword or rule. It quotes only the contract, and never the value.
	check string
	// field and detail may quote the value, and so are only for whoever wrote it.
	field, detail string
}

// Check refuses a value that breaks the contract, or that budget cannot pay for. The refusal names
// the field and the rule, and may quote the value. If budget is abandoned, the error is no refusal.
func (c *Contract) Check(v value.Value, budget *expression.Budget) error {
	found, err := c.firstBreach(v, budget)
	switch {
	case errors.Is(err, expression.ErrTooExpensive):
		return refusal.New(v1alpha1.ReasonContractViolation, "", "too expensive to check against contract %s (%s); "+
			"write fewer or smaller values at once, or simplify the contract", c.Name(), found.check)
	case err != nil || found == nil:
		return err
	case found.detail == "":
		return c.violation(found.field, found.check)
	}
	return c.violation(found.field, fmt.Sprintf("%.300s (%s)", found.detail, found.check))
}

// CheckStored is Check for one value that a collection holds already. Its refusal holds nothing of
// the value, not even a key of its metadata, and so may go into a condition or an Event.
//
// It passes a value that is too expensive to check. The cost of a check depends a little on the order
// in which maps are walked, and a value that a write has accepted must never keep its collection from being restored.
func (c *Contract) CheckStored(v value.Value) error {
	found, err := c.firstBreach(v, expression.NewBudget(WriteBudget, nil))
	switch {
	case errors.Is(err, expression.ErrTooExpensive):
		return nil
	case err != nil || found == nil:
		return err
	}
	return c.violation("", found.check)
}

// firstBreach returns nil if v passes. If the budget stops a check, the error comes with a breach that names it.
func (c *Contract) firstBreach(v value.Value, budget *expression.Budget) (*breach, error) {
	if c.schema == nil && len(c.rules) == 0 {
		return nil, nil
	}
	document, err := v.Document()
	if err != nil {
		return nil, err
	}
	if c.schema != nil {
		failure, err := c.schema.Validate(document, budget)
		if err != nil {
			return &breach{check: "schema"}, err
		}
		if failure != nil {
			return &breach{check: "schema: " + failure.Keyword, field: failure.Field, detail: failure.Detail}, nil
		}
	}
	self := expression.AsSelf(document)
	for i, r := range c.rules {
		holds, err := r.predicate.Holds(self, budget)
		if holds {
			continue
		}
		name := fmt.Sprintf("rules[%d]: %s", i, r.Rule)
		switch {
		case errors.Is(err, expression.ErrTooExpensive), errors.Is(err, expression.ErrAbandoned):
			return &breach{check: name}, err
		case err != nil:
			return &breach{check: name + " could not be evaluated", detail: err.Error()}, nil
		}
		return &breach{check: fmt.Sprintf("%s (%s)", cmp.Or(r.Message, "a rule is false"), name)}, nil
	}
	return nil, nil
}

func (c *Contract) violation(field, how string) error {
	return refusal.New(v1alpha1.ReasonContractViolation, field, "breaks contract %s: %s", c.Name(), how)
}
