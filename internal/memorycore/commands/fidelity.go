package commands

import (
	"encoding/json"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// lastApplied is where client-side apply copies the manifest, before it drops the nulls from the object.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// checkPrintable refuses what would make `kubectl get -o yaml` fail for every command of the namespace.
// Unlike a request to a head, a command is stored as it was written.
func checkPrintable(request v1alpha1.Request) error {
	for i, change := range request.Changes {
		if change.Value == nil {
			continue
		}
		if err := value.CheckPrintable(*change.Value); err != nil {
			return refusal.At("changes", i, refusal.Under("value", err))
		}
	}
	for i, message := range request.Messages {
		if _, err := transcript.DecodeDeclared(message); err != nil {
			return refusal.At("messages", i, err)
		}
	}
	return nil
}

// checkUnaltered refuses a value that lost something between the manifest and the API server.
// Only metadata can: every other field is a string.
func checkUnaltered(c v1alpha1.Command) error {
	var manifest struct {
		Spec v1alpha1.MemoryApplySpec `json:"spec"`
	}
	received := c.GetRequest().Changes
	if json.Unmarshal([]byte(c.GetAnnotations()[lastApplied]), &manifest) != nil || len(manifest.Spec.Changes) != len(received) {
		return nil // there is no annotation, or it comes from another manifest
	}
	for i, change := range manifest.Spec.Changes {
		if change.Value == nil || received[i].Value == nil {
			continue
		}
		written, writtenErr := value.Decode(*change.Value)
		arrived, arrivedErr := value.Decode(*received[i].Value)
		if writtenErr != nil || arrivedErr != nil || written.Content != arrived.Content || written.Equal(arrived) {
			continue
		}
		if _, err := value.DecodeDeclared(*change.Value); err != nil {
			return refusal.At("changes", i, refusal.Under("value", err))
		}
	}
	return nil
}
