package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Command is a MemoryApply or a TranscriptAppend: a fixed request as an object, which runs once.
//
// +kubebuilder:object:generate=false
type Command interface {
	metav1.Object
	runtime.Object

	// Target names the head that the command writes to, in the command's namespace.
	Target() (EntityKind, string)
	// GetRequest returns the request as spec gives it. It shares memory with the command.
	GetRequest() Request
	// GetSettings returns the part of spec that both kinds have.
	GetSettings() CommandSettings
	// GetAdmission returns what the webhook noted, which is nil only before the command is created.
	GetAdmission() *Admission
	// GetStatus returns the status, to read or to change.
	GetStatus() *CommandStatus
}

// CommandSettings is the part of spec that MemoryApply and TranscriptAppend share.
type CommandSettings struct {
	// expected refuses the request unless the target is at this basis.
	// +optional
	Expected *Expected `json:"expected,omitempty"`

	// operation names the request for the life of the target. By default it is made from
	// this object's name, which can then not be used for a different request to that target.
	// +optional
	Operation *Operation `json:"operation,omitempty"`

	// origin is shown in the commit's Record.
	// +optional
	Origin *Origin `json:"origin,omitempty"`

	// ttlSecondsAfterFinished deletes this object that long after it is Ready or Stalled. By default it stays.
	// +optional
	// +kubebuilder:validation:Minimum=0
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
}

// Admission is what Mnemo noted when a command was created. Only Mnemo writes it.
//
// +structType=atomic
type Admission struct {
	// user is the authenticated creator, whom the commit's Record names.
	// +required
	// +kubebuilder:validation:MaxLength=4096
	User string `json:"user"`

	// operation is the one that the request is sent under.
	// +required
	Operation Operation `json:"operation"`

	// copy is true if the command was created with an admission, as one from a backup is.
	// A copy looks up the receipt of the original, and never runs.
	// +optional
	Copy bool `json:"copy,omitempty"`

	// order stands in for status.order if the command was edited before it had a status.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Order string `json:"order,omitempty"`
}

// CommandStatus is the outcome of a command. It holds none of the target's content.
type CommandStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready and, while they are true, Reconciling (it waits) or Stalled (it was refused for good).
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// receipt is the result of a command that is Ready.
	// +optional
	Receipt *Receipt `json:"receipt,omitempty"`

	// replayed is true if the target had that receipt already, so that this sending stored nothing.
	// +optional
	Replayed bool `json:"replayed,omitempty"`

	// order is the resourceVersion at which the command was created. A target's commands run in this order.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Order string `json:"order,omitempty"`

	// targetId is the id of the entity that the command is sent to. It never goes to another of that name.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	TargetID string `json:"targetId,omitempty"`

	// finishedAt is when the command became Ready or Stalled.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
}
