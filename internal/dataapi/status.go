package dataapi

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/storage"
	"github.com/mnemo-operator/mnemo/internal/storage/writes"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// reasonUncertain is the one failure that is no refusal: the write may have committed, or may yet.
const reasonUncertain = "Uncertain"

// fail answers with a Status.
func (c *call) fail(err error) {
	status := c.statusOf(err)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		c.w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	text, _ := display.JSON(status, "") // A Status always encodes.
	c.send(int(status.Code), text)
}

// statusOf logs the failures that are Mnemo's own. It leaves out the others, which may quote what was submitted.
func (c *call) statusOf(err error) metav1.Status {
	status, ours := toStatus(err)
	if ours && c.r.Context().Err() == nil {
		logr.FromContextOrDiscard(c.ctx).Error(err, "Could not answer a call", "reason", status.Reason)
	}
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return status
}

func toStatus(err error) (_ metav1.Status, ours bool) {
	if errors.Is(err, writes.ErrUncertain) {
		// It has no Retry-After, on which a client library would send the write again.
		message := err.Error() + "; send it again only if it has an operation"
		return metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusGatewayTimeout,
			Reason: reasonUncertain, Message: reasonUncertain + ": " + message,
			Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: reasonUncertain, Message: message}}},
		}, true
	}
	refused, decided := errors.AsType[*refusal.Error](storage.Refused(err))
	if r, ok := errors.AsType[*client.RefusedError](err); ok {
		refused = &refusal.Error{Reason: r.Reason, Field: r.Field, Message: r.Message, Receipt: r.Receipt}
		decided = true
	}
	answer, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case decided:
	case apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err):
		return answer.ErrStatus, false
	case answered && (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)):
		refused, decided = &refusal.Error{Reason: v1alpha1.ReasonInvalid, Message: answer.ErrStatus.Message}, true
	default:
		refused = storage.AsRefusal(err)
	}
	status := refused.Status()
	status.Reason = metav1.StatusReason(refused.Reason) // No manifest is applied here, so none needs another reason.
	return status, !decided || refused.Reason == v1alpha1.ReasonCorrupt
}

// errNoRoute is the error for a path that has no routes, or only these for other methods.
func errNoRoute(w http.ResponseWriter, others []Route) error {
	status := metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound,
		Message: "the data API has no such route",
	}
	for _, route := range others {
		w.Header().Add("Allow", route.Method)
		status.Code, status.Reason = http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed
		status.Message = "the route does not take this method"
	}
	return &apierrors.StatusError{ErrStatus: status}
}
