package refusal

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// The first cause of a Status is the refusal itself. Further causes, of these types, carry its other fields.
const (
	receiptCause metav1.CauseType = "Receipt"
	pageCause    metav1.CauseType = "Page"
)

// HTTP status codes, spelled out because the core imports no network package.
const (
	badRequest      = 400
	forbidden       = 403
	conflict        = 409
	tooManyRequests = 429
	internalError   = 500
)

var codes = map[v1alpha1.Reason]int32{
	v1alpha1.ReasonBasisConflict:     conflict,
	v1alpha1.ReasonOperationConflict: conflict,
	v1alpha1.ReasonInvalid:           badRequest,
	v1alpha1.ReasonContractViolation: badRequest,
	v1alpha1.ReasonTargetNotFound:    badRequest,
	v1alpha1.ReasonDeclared:          badRequest,
	v1alpha1.ReasonTooLarge:          badRequest,
	v1alpha1.ReasonBusy:              tooManyRequests,
	v1alpha1.ReasonCorrupt:           internalError,
	v1alpha1.ReasonForbidden:         forbidden,
}

// Status is the refusal as the API server passes it to its client.
func (e *Error) Status() metav1.Status {
	status := metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    codes[e.Reason],
		Reason:  metav1.StatusReason(e.Reason),
		Message: string(e.Reason) + ": " + e.Error(),
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{
			{Type: metav1.CauseType(e.Reason), Field: e.Field, Message: e.Message},
		}},
	}
	if index, _ := e.Blame(); index < 0 {
		// This may be a manifest. On the reason Invalid or the word "immutable",
		// kubectl apply --force and Flux would delete the object and create it again.
		status.Message = strings.ReplaceAll(status.Message, "immutable", "unchangeable")
		if e.Reason == v1alpha1.ReasonInvalid {
			status.Reason = metav1.StatusReasonBadRequest
		}
	}
	if e.Reason == v1alpha1.ReasonBusy {
		status.Details.RetryAfterSeconds = 1
	}
	if receipt, err := json.Marshal(e.Receipt); err == nil && e.Receipt != nil {
		status.Details.Causes = append(status.Details.Causes, metav1.StatusCause{Type: receiptCause, Message: string(receipt)})
	}
	if e.Page != "" {
		status.Details.Causes = append(status.Details.Causes, metav1.StatusCause{Type: pageCause, Message: e.Page})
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
