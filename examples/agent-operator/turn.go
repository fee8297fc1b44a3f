package main

import (
	"slices"

	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Turn is one thing said to an agent. Its schema is config/crd.yaml.
type Turn struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   TurnSpec   `json:"spec"`
	Status TurnStatus `json:"status,omitzero"`
}

// TurnSpec cannot change.
type TurnSpec struct {
	// Agent is the name of the agent's Memories and of its Transcript.
	Agent  string `json:"agent"`
	Prompt string `json:"prompt"`
}

// TurnStatus holds no progress, since Mnemo's receipts say which steps are done.
type TurnStatus struct {
	// MemoriesID and TranscriptID keep a restarted turn from going on in a new entity of the same name.
	MemoriesID   string `json:"memoriesId,omitempty"`
	TranscriptID string `json:"transcriptId,omitempty"`
	// Answer refers to the agent's message, so that its text lives in the Transcript alone.
	Answer     mnemo.MessageRef   `json:"answer,omitzero"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// TurnList is a list of Turns.
type TurnList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Turn `json:"items"`
}

func (t *Turn) deepCopy() *Turn {
	out := *t
	t.DeepCopyInto(&out.ObjectMeta)
	out.Status.Conditions = slices.Clone(t.Status.Conditions)
	return &out
}

// DeepCopyObject implements runtime.Object.
func (t *Turn) DeepCopyObject() runtime.Object { return t.deepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *TurnList) DeepCopyObject() runtime.Object {
	out := &TurnList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]Turn, len(l.Items))}
	for i := range l.Items {
		out.Items[i] = *l.Items[i].deepCopy()
	}
	return out
}

func addTurns(scheme *runtime.Scheme) *runtime.Scheme {
	version := schema.GroupVersion{Group: "agents.example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Turn{}, &TurnList{})
	metav1.AddToGroupVersion(scheme, version)
	return scheme
}
