package display

import (
	"errors"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// Error is an error's message, after its stable reason if it has one.
func Error(err error) string {
	var reason string
	if refused, ok := errors.AsType[*client.RefusedError](err); ok {
		reason = string(refused.Reason) + ": "
	} else if refused, ok := errors.AsType[*refusal.Error](err); ok {
		reason = string(refused.Reason) + ": "
	} else if errors.Is(err, client.ErrUncertain) {
		reason = "Uncertain: "
	}
	return reason + Text(err.Error())
}
