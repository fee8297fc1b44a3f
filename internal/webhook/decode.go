package webhook

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// objects decodes the object of a write and the one before it. Either is nil if the operation has none.
func objects[T any](request admission.Request) (object, old *T, err error) {
	if len(request.Object.Raw) > 0 {
		err = decode("", request.Object.Raw, &object, false)
	}
	if err == nil && len(request.OldObject.Raw) > 0 {
		err = decode("", request.OldObject.Raw, &old, false)
	}
	return object, old, err
}

func isDryRun(request admission.Request) bool { return request.DryRun != nil && *request.DryRun }

// decodeStrictly refuses an unknown field of a part of an object, which may be absent.
func decodeStrictly[T any](field string, text json.RawMessage, into *T) error {
	if len(text) == 0 {
		return nil
	}
	return decode(field, text, into, true)
}

// decode runs before the API server's schema check, so it meets wrong types first and must name the field itself.
func decode[T any](field string, text []byte, into *T, strict bool) error {
	err := jsonv2.Unmarshal(text, into, jsonv2.RejectUnknownMembers(strict))
	wrong, ok := errors.AsType[*jsonv2.SemanticError](err)
	if !ok {
		return err
	}
	for token := range wrong.JSONPointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			field += "[" + token + "]"
		} else {
			field += "." + token
		}
	}
	field = strings.TrimPrefix(field, ".")
	if errors.Is(err, jsonv2.ErrUnknownName) {
		return refusal.Invalid(field, "is not a known field; see kubectl explain")
	}
	if wrong.JSONKind == '"' {
		return refusal.Invalid(field, "has the wrong type; see kubectl explain, and write numbers and booleans without quotes")
	}
	return refusal.Invalid(field, "has the wrong type; see kubectl explain, and quote YAML strings that look like numbers or booleans")
}
