// Package refusal is the one error type for input that Mnemo definitely did not act on, and its form on the wire.
package refusal

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// Error says why input was refused, where, and what to do.
type Error struct {
	Reason v1alpha1.Reason
	// Field is a path such as requests[0].changes[2].memoryId. It is empty when no field is at fault.
	Field   string
	Message string
	// Receipt is the original receipt of an OperationConflict.
	Receipt *v1alpha1.Receipt
	// Page names the Page that is missing or damaged, if that is what is Corrupt.
	Page string
	// Bucket marks a Busy that is the bucket's fault. Only the manager's own conditions need it, so no Status has it.
	Bucket bool
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// New returns a refusal.
func New(reason v1alpha1.Reason, field, format string, args ...any) error {
	return &Error{Reason: reason, Field: field, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns a refusal of malformed input.
func Invalid(field, format string, args ...any) error {
	return New(v1alpha1.ReasonInvalid, field, format, args...)
}

// TooLarge returns a refusal of input that passes a limit.
func TooLarge(field, format string, args ...any) error {
	return New(v1alpha1.ReasonTooLarge, field, format, args...)
}

// Is reports whether err is a refusal with this reason.
func Is(err error, reason v1alpha1.Reason) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Reason == reason
}

// Under puts path in front of a refusal's field: "spec" and "items[2]" give "spec.items[2]".
// Other errors, and nil, pass unchanged.
func Under(path string, err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	moved := *e
	moved.Field = path
	if e.Field != "" && !strings.HasPrefix(e.Field, "[") {
		moved.Field += "."
	}
	moved.Field += e.Field
	return &moved
}

// At puts a refusal's field under list[index].
func At(list string, index int, err error) error {
	if err == nil {
		return nil
	}
	return Under(fmt.Sprintf("%s[%d]", list, index), err)
}

// Add appends text to a refusal's message. Other errors, and nil, pass unchanged.
func Add(err error, text string) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	longer := *e
	longer.Message += text
	return &longer
}

// Blame tells which of a write's requests is at fault. It returns that request's index, and the refusal as the
// request would have got it alone: requests[2].changes[0] gives 2, and a refusal of changes[0].
// If the refusal is of the write as a whole, the index is -1.
func (e *Error) Blame() (index int, own *Error) {
	path, field, _ := strings.Cut(e.Field, ".")
	if _, err := fmt.Sscanf(path, "requests[%d]", &index); err != nil {
		return -1, e
	}
	alone := *e
	alone.Field = field
	return index, &alone
}

// The first cause of a Status is the refusal itself. Further causes, of these types, carry its other fields.
const (
	receiptCause metav1.CauseType = "Receipt"
	pageCause    metav1.CauseType = "Page"
)

// codes has the HTTP status code of each reason. They are numbers because the core imports no network package.
var codes = map[v1alpha1.Reason]int32{
	v1alpha1.ReasonInvalid:           400, // Bad Request
	v1alpha1.ReasonContractViolation: 400,
	v1alpha1.ReasonTargetNotFound:    400,
	v1alpha1.ReasonDeclared:          400,
	v1alpha1.ReasonTooLarge:          400,
	v1alpha1.ReasonForbidden:         403, // Forbidden
	v1alpha1.ReasonBasisConflict:     409, // Conflict
	v1alpha1.ReasonOperationConflict: 409,
	v1alpha1.ReasonBusy:              429, // Too Many Requests
	v1alpha1.ReasonCorrupt:           500, // Internal Server Error
}

// Status is the refusal as the API server passes it to its client.
func (e *Error) Status() metav1.Status {
	causes := []metav1.StatusCause{{Type: metav1.CauseType(e.Reason), Field: e.Field, Message: e.Message}}
	if e.Receipt != nil {
		receipt, _ := json.Marshal(e.Receipt) // a receipt has only strings and numbers
		causes = append(causes, metav1.StatusCause{Type: receiptCause, Message: string(receipt)})
	}
	if e.Page != "" {
		causes = append(causes, metav1.StatusCause{Type: pageCause, Message: e.Page})
	}
	status := metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    codes[e.Reason],
		Reason:  metav1.StatusReason(e.Reason),
		Message: string(e.Reason) + ": " + e.Error(),
		Details: &metav1.StatusDetails{Causes: causes},
	}
	if index, _ := e.Blame(); index < 0 {
		// No request is at fault, so the input may be an applied manifest. If they saw the reason Invalid or the
		// word "immutable", kubectl apply --force and Flux would delete the object and create it again.
		status.Message = strings.ReplaceAll(status.Message, "immutable", "unchangeable")
		if e.Reason == v1alpha1.ReasonInvalid {
			status.Reason = metav1.StatusReasonBadRequest
		}
	}
	if e.Reason == v1alpha1.ReasonBusy {
		status.Details.RetryAfterSeconds = 1
	}
	return status
}

// FromStatus returns the refusal that status carries, or false if the status is not Mnemo's.
func FromStatus(status metav1.Status) (*Error, bool) {
	if status.Details == nil || len(status.Details.Causes) == 0 {
		return nil, false
	}
	first := status.Details.Causes[0]
	e := &Error{Reason: v1alpha1.Reason(first.Type), Field: first.Field, Message: first.Message}
	if code, known := codes[e.Reason]; !known || code != status.Code {
		return nil, false
	}
	for _, cause := range status.Details.Causes[1:] {
		var receipt v1alpha1.Receipt
		if cause.Type == receiptCause && json.Unmarshal([]byte(cause.Message), &receipt) == nil {
			e.Receipt = &receipt
		} else if cause.Type == pageCause {
			e.Page = cause.Message
		}
	}
	return e, true
}
