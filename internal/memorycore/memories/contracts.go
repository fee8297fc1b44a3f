package memories

import (
	"slices"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/contract"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Contracts holds compiled contracts by reference.
type Contracts map[v1alpha1.ContractReference]*contract.Contract

// ContractFinder compiles the ContentContract with this reference and name. It returns nil if there is none.
type ContractFinder func(ref v1alpha1.ContractReference, name string) (*contract.Contract, error)

// LoadContracts returns the built-in contract, and those of refs that exist. Use the result through Pinned or
// AllPinned, since a contract of the right name may have other checks than a collection has pinned.
func LoadContracts(refs []v1alpha1.ContractReference, find ContractFinder) (Contracts, error) {
	loaded := Contracts{contract.Named(nil): contract.BuiltIn()}
	for _, ref := range refs {
		if loaded[ref] != nil || contract.CheckReference(ref) != nil {
			continue
		}
		found, err := find(ref, naming.ContractName(ref.Key, ref.Version))
		if err != nil {
			return nil, err
		}
		loaded[ref] = found
	}
	return loaded, nil
}

// AllPinned returns the contracts that a write to this state must pass.
func (cs Contracts) AllPinned(state *v1alpha1.State) ([]*contract.Contract, error) {
	var all []*contract.Contract
	for _, pin := range Pins(state) {
		c, err := cs.Pinned(pin)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

// Pinned returns the contract with exactly the pinned checks.
func (cs Contracts) Pinned(pin v1alpha1.PinnedContract) (*contract.Contract, error) {
	c, name := cs[contract.Reference(pin)], naming.ContractName(pin.Key, pin.Version)
	switch {
	case c == nil:
		return nil, refusal.New(v1alpha1.ReasonTargetNotFound, "", "ContentContract %q is missing; create it", name)
	case c.Pin() != pin:
		return nil, refusal.New(v1alpha1.ReasonContractViolation, "", "ContentContract %q has other checks than "+
			"this collection pinned; bring the original back, and give changed checks a new version", name)
	}
	return c, nil
}

// Pins lists the contracts that a write to this state must pass.
func Pins(state *v1alpha1.State) []v1alpha1.PinnedContract {
	var pins []v1alpha1.PinnedContract
	if state.Contract != nil {
		pins = append(pins, *state.Contract)
	}
	if state.PendingContract != nil {
		pins = append(pins, state.PendingContract.PinnedContract)
	}
	return pins
}

// NeededContracts lists the contracts that a Memories uses, starting with the one that its spec names.
func NeededContracts(state *v1alpha1.State, spec v1alpha1.MemoriesSpec) []v1alpha1.ContractReference {
	refs := []v1alpha1.ContractReference{contract.Named(spec.ContentContract)}
	for _, pin := range Pins(state) {
		if ref := contract.Reference(pin); !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// RunsChecks reports whether the write may check a value against a user's contract, which can be costly.
// A write that only deletes by request does not.
func (in Input) RunsChecks() bool {
	needed := NeededContracts(in.State, in.Spec)
	if len(needed) == 1 && needed[0] == contract.Named(nil) { // only the built-in contract
		return false
	}
	for _, request := range in.Requests {
		if slices.ContainsFunc(request.Changes, func(change v1alpha1.Change) bool { return change.Value != nil }) {
			return true
		}
	}
	return len(redeclaredKeys(in.State, in.Spec)) > 0
}

// followContract pins the contract that spec names. An empty collection switches at once. In any other the contract
// is pending until a controller has checked every item against it.
func (w *write) followContract(ref *v1alpha1.ContractReference) error {
	named, state := contract.Named(ref), w.Next
	if err := contract.CheckReference(named); err != nil {
		return err
	}
	if state.Contract != nil && contract.Reference(*state.Contract) == named {
		state.PendingContract = nil
		return nil
	}
	if state.PendingContract != nil && contract.Reference(state.PendingContract.PinnedContract) == named {
		return nil
	}
	c := w.contracts[named]
	if c == nil {
		return refusal.New(v1alpha1.ReasonTargetNotFound, "", "ContentContract %q does not exist or is being deleted; "+
			"create it first", naming.ContractName(named.Key, named.Version))
	}
	if state.Count == 0 {
		state.Contract, state.PendingContract = new(c.Pin()), nil
		return nil
	}
	state.PendingContract = &v1alpha1.PendingContract{PinnedContract: c.Pin(), Since: state.Sequence}
	return nil
}

func (w *write) checkContracts(v value.Value) error {
	for _, pin := range Pins(w.Next) {
		c, err := w.contracts.Pinned(pin)
		if err != nil {
			return err
		}
		if err := c.Check(v, w.budget); err != nil {
			return err
		}
	}
	return nil
}

// checkRequestedContract refuses a request that expects another contract than the collection's.
// It accepts the pending contract too, since the write has to pass that as well.
func (w *write) checkRequestedContract(ref *v1alpha1.ContractReference) error {
	isRequested := func(pin v1alpha1.PinnedContract) bool { return contract.Reference(pin) == *ref }
	if ref == nil || slices.ContainsFunc(Pins(w.Next), isRequested) {
		return nil
	}
	pinned := w.Next.Contract
	return refusal.New(v1alpha1.ReasonContractViolation, "contentContract", "Memories %q is under contract %s, not %s",
		w.Subject.Name, naming.ContractName(pinned.Key, pinned.Version), naming.ContractName(ref.Key, ref.Version))
}

// SwitchContract makes the pending contract the contract, after a scan has found every item valid under it.
// The contract must have been pending since the scan began. If it was dropped and named again meanwhile, writes may
// have gone unchecked; its Since then differs, and the switch is refused.
func SwitchContract(state *v1alpha1.State, scanned v1alpha1.PendingContract) (*v1alpha1.State, error) {
	if state.PendingContract == nil || *state.PendingContract != scanned {
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "", "that contract is no longer pending; scan again")
	}
	next := *state
	next.Contract, next.PendingContract = &scanned.PinnedContract, nil
	return &next, nil
}
