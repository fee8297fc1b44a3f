// Package refusal is the one error type for input that Mnemo definitely did not act on,
// and its form on the wire.
package refusal

import (
	"errors"
	"fmt"
	"strings"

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

// Is reports whether err is a refusal with this reason.
func Is(err error, reason v1alpha1.Reason) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Reason == reason
}

// Under puts a refusal's field under path. Other errors, and nil, pass unchanged.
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
