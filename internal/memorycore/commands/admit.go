// Package commands holds the rules of MemoryApply and TranscriptAppend: what is admitted,
// in which order and batches they are sent, and what their status says.
package commands

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/manifest"
	"github.com/mnemo-operator/mnemo/internal/memorycore/memories"
	"github.com/mnemo-operator/mnemo/internal/memorycore/provenance"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

// defaultContext is the contextId of every operation that Mnemo makes for a command.
const defaultContext = "mnemo.dev/command"

// Admit makes every check of a new command that needs no target, and returns its admission.
// Unique is a fresh id: a generated name may come again once its object is gone, so it cannot name the operation.
func Admit(c v1alpha1.Command, user, unique string) (*v1alpha1.Admission, error) {
	kind, target := c.Target()
	if !isName(target) {
		return nil, refusal.Invalid(targetField(kind), "must be the name of a %s in this namespace", kind)
	}
	if c.GetName() != "" && !isName(c.GetName()) {
		return nil, refusal.Invalid("metadata.name", "must be at most 253 lower-case letters, digits, dots and dashes")
	}
	settings := c.GetSettings()
	if ttl := settings.TTLSecondsAfterFinished; ttl != nil && *ttl < 0 {
		return nil, refusal.Invalid("spec.ttlSecondsAfterFinished", "must not be negative")
	}
	operation := v1alpha1.Operation{ContextID: defaultContext, Position: cmp.Or(c.GetName(), unique)}
	admission := &v1alpha1.Admission{User: user, Operation: operation}
	// Only the webhook writes an admission, so a command that arrives with one is a copy of another.
	if earlier := c.GetAdmission(); earlier != nil {
		admission.Copy = true
		if journal.CheckOperation(earlier.Operation) == nil {
			admission.Operation = earlier.Operation
		}
	}
	if settings.Operation != nil {
		admission.Operation = *settings.Operation
	}
	request := requestOf(c, admission)
	if size := guardBytes + encodedBytes(request); size > journal.MaxRequestBytes {
		return nil, refusal.New(v1alpha1.ReasonTooLarge, "spec", "makes a write of %d bytes; the limit is %d. "+
			"Split it, or store a reference to the text", size, journal.MaxRequestBytes)
	}
	if _, err := digestOf(c, admission); err != nil {
		return nil, refusal.Under("spec", err)
	}
	if err := checkPrintable(request); err != nil {
		return nil, refusal.Under("spec", err)
	}
	if err := manifest.CheckMessages(c.GetAnnotations()[manifest.Annotation]); err != nil {
		return nil, err
	}
	return admission, refusal.Under("spec", checkUnaltered(c))
}

// Readmit refuses a change to a command's spec, and returns the admission that the command keeps.
func Readmit(old, c v1alpha1.Command) (*v1alpha1.Admission, error) {
	if specText(old) != specText(c) {
		return nil, refusal.Invalid("spec",
			"cannot be changed, since a command runs once; create another under a new name")
	}
	admission := old.GetAdmission().DeepCopy()
	// An edit can hide the signs of a copy, and changes the resourceVersion that is its Order. So both are noted first.
	admission.Copy = IsCopy(old)
	if old.GetStatus().Order == "" {
		admission.Order = Order(old)
	}
	return admission, nil
}

func specText(c v1alpha1.Command) string {
	_, target := c.Target()
	return target + value.Marshal(c.GetRequest()) + value.Marshal(c.GetSettings())
}

// digestOf is what the receipt of a command's request holds.
func digestOf(c v1alpha1.Command, admission *v1alpha1.Admission) (string, error) {
	normalize := transcript.Normalize
	if kind, _ := c.Target(); kind == v1alpha1.KindMemories {
		normalize = memories.Normalize
	}
	_, digest, err := journal.Prepare(requestOf(c, admission), normalize)
	return digest, err
}

func requestOf(c v1alpha1.Command, admission *v1alpha1.Admission) v1alpha1.Request {
	request := c.GetRequest()
	request.RequestID = cmp.Or(string(c.GetUID()), uuid.Nil.String()) // before it has a UID, only the size matters
	request.Operation, request.Manager = new(admission.Operation), &v1alpha1.ManagerRequest{User: admission.User}
	return request
}

func isName(s string) bool { return len(validation.IsDNS1123Subdomain(s)) == 0 }

// targetField is the field of a command that names its target.
func targetField(kind v1alpha1.EntityKind) string { return "spec." + strings.ToLower(string(kind)) }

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
	return transcript.CheckDeclared(request)
}

// checkUnaltered refuses a value that lost something between the manifest and the API server, since kubectl apply
// drops the nulls after it has copied the manifest. Only metadata can: every other field is a string.
func checkUnaltered(c v1alpha1.Command) error {
	var applied struct {
		Spec v1alpha1.MemoryApplySpec `json:"spec"`
	}
	received := c.GetRequest().Changes
	err := json.Unmarshal([]byte(c.GetAnnotations()[manifest.Annotation]), &applied)
	if err != nil || len(applied.Spec.Changes) != len(received) {
		return nil // there is no annotation, or it comes from another manifest
	}
	for i, change := range applied.Spec.Changes {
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

// LabelOriginal holds the UID of the object that was admitted to run. A restore keeps the label and changes
// the UID, so a copy shows even if it was created while no webhook was configured.
//
// An object has no UID yet when its creation is admitted, so the first later write adds the label: the manager's,
// before it sends the command, or a user's edit. A field of admission would raise the generation instead.
const LabelOriginal = "mnemo.dev/original-uid"

// IsCopy reports whether a stored command is a copy of another, and so must never run.
func IsCopy(c v1alpha1.Command) bool {
	if c.GetAdmission().Copy {
		return true
	}
	if uid, labelled := c.GetLabels()[LabelOriginal]; labelled {
		return uid != string(c.GetUID())
	}
	// A restore drops the status, and the manager marks a copy before it gives it one.
	if c.GetStatus().Order != "" {
		return false
	}
	// The command is new, or its original had no label when it was saved.
	return provenance.IsOwned(c, "admission") || provenance.HasStatusWrite(c) || provenance.HasEarlierWrite(c)
}

// OriginalUID is what a stored command's LabelOriginal must be. It is empty for a copy of an unknown original.
func OriginalUID(c v1alpha1.Command) string {
	if IsCopy(c) {
		return c.GetLabels()[LabelOriginal]
	}
	return string(c.GetUID())
}
