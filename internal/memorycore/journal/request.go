package journal

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// Normalizer checks the fields of a request that belong to one kind of entity.
type Normalizer func(v1alpha1.Request) (v1alpha1.Request, error)

// Prepare makes every check of a request that needs no state. It returns the request's normal form
// and, for a fixed request, the digest that its receipt keeps in place of its text.
func Prepare(request v1alpha1.Request, normalize Normalizer) (v1alpha1.Request, string, error) {
	if err := checkEnvelope(request); err != nil {
		return request, "", err
	}
	request, err := normalize(request)
	if err != nil || request.Operation == nil {
		return request, "", err
	}
	// Stored receipts hold this digest, so a field that is added to Request must be left out of the JSON while unset.
	identity := request
	identity.RequestID, identity.Manager = "", nil
	return request, value.Digest(value.Marshal(identity)), nil
}

// checkEnvelope checks the fields that the requests of both kinds of entity have.
func checkEnvelope(r v1alpha1.Request) error {
	if err := value.CheckOptionalName("requestId", r.RequestID); err != nil {
		return err
	}
	if r.Expected != nil {
		if err := naming.CheckID("expected.id", r.Expected.ID); err != nil {
			return err
		}
		if r.Expected.Sequence != nil && *r.Expected.Sequence < 0 {
			return refusal.Invalid("expected.sequence", "must not be negative")
		}
	}
	if r.Operation != nil {
		if err := CheckOperation(*r.Operation); err != nil {
			return err
		}
	}
	return CheckOrigin(r.Origin)
}

// CheckOperation refuses an operation that lacks a part or could not be stored.
func CheckOperation(op v1alpha1.Operation) error {
	if err := value.CheckName("operation.contextId", op.ContextID); err != nil {
		return err
	}
	return value.CheckName("operation.position", op.Position)
}

// CheckOrigin refuses an origin that a Record could not hold.
func CheckOrigin(origin *v1alpha1.Origin) error {
	if origin == nil {
		return nil
	}
	if origin.Parent != "" && len(validation.IsDNS1123Subdomain(origin.Parent)) > 0 {
		return refusal.Invalid("origin.parent", "must be the name of a Record")
	}
	return value.CheckOptionalName("origin.contextId", origin.ContextID)
}

// checkExpected refuses a basis that is not the state's.
func checkExpected(expected *v1alpha1.Expected, state *v1alpha1.State) error {
	switch {
	case expected == nil:
		return nil
	case expected.ID != state.ID:
		return refusal.New(v1alpha1.ReasonBasisConflict, "expected.id",
			"%q has id %s, not %s: it is another entity of the same name", state.Name, state.ID, expected.ID)
	case expected.Sequence != nil && *expected.Sequence != state.Sequence:
		return refusal.New(v1alpha1.ReasonBasisConflict, "expected.sequence", "%q is at sequence %d, not %d; "+
			"read it again and decide anew", state.Name, state.Sequence, *expected.Sequence)
	}
	return nil
}

// Operations lists the operations whose receipts a write needs.
func Operations(requests []v1alpha1.Request) []v1alpha1.Operation {
	var operations []v1alpha1.Operation
	for _, request := range requests {
		if request.Operation != nil {
			operations = append(operations, *request.Operation)
		}
	}
	return operations
}

// CheckETag refuses an ifMatch that no read can have given. It may be empty.
func CheckETag(ifMatch string) error {
	const maxBytes = 64
	return value.CheckNote("ifMatch", ifMatch, maxBytes)
}
