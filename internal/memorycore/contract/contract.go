// Package contract compiles a ContentContract and checks values against it. It never alters a value.
package contract

import (
	"errors"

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
