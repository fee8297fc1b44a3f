package storage

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// AsRefusal words any failure of the manager for the user on whose behalf it worked. A permission that the manager
// lacks will not come by waiting, so only other failures are Busy.
func AsRefusal(err error) *refusal.Error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused
	}
	if apierrors.IsForbidden(err) {
		return &refusal.Error{
			Reason:  v1alpha1.ReasonForbidden,
			Message: "Mnemo's manager was refused, and an administrator must put that right: " + err.Error(),
		}
	}
	return &refusal.Error{Reason: v1alpha1.ReasonBusy, Message: "Mnemo's manager could not finish; try again: " + err.Error()}
}
