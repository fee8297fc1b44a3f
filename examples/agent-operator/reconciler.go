package main

import (
	"context"
	"errors"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	mnemo "github.com/mnemo-operator/mnemo/pkg/client"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const conditionReady = "Ready"

type reconciler struct {
	kube  client.Client
	mnemo *mnemo.Client
	model Model
}

// Reconcile runs a Turn to its end. A returned error, ErrUncertain included, makes it run again with new handles.
func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var turn Turn
	if err := r.kube.Get(ctx, request.NamespacedName, &turn); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if meta.FindStatusCondition(turn.Status.Conditions, conditionReady) != nil {
		return ctrl.Result{}, nil
	}
	// The UID names this Turn's operations and the origin of its Records.
	window, closeWindow := r.mnemo.Window(string(turn.UID))
	defer closeWindow()

	a, err := r.open(ctx, window, &turn)
	// While opening, a conflict means that another entity has taken the name, and a retry cannot help.
	// In a later step it only means that the model must be asked again.
	deleted := errors.Is(err, mnemo.ErrNotFound) && turn.Status.MemoriesID != ""
	lost := deleted || errors.Is(err, mnemo.ErrBasisConflict)
	if err == nil {
		turn.Status.Answer, err = a.run(ctx, turn.Spec.Prompt)
	}
	ready := metav1.Condition{Type: conditionReady, Status: metav1.ConditionTrue, Reason: "Answered"}
	ready.ObservedGeneration = turn.Generation
	switch {
	case lost, errors.Is(err, mnemo.ErrInvalid), errors.Is(err, mnemo.ErrTooLarge),
		errors.Is(err, mnemo.ErrContractViolation):
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Refused", err.Error()
	case err != nil:
		return ctrl.Result{}, err
	}
	meta.SetStatusCondition(&turn.Status.Conditions, ready)
	return ctrl.Result{}, r.kube.Status().Update(ctx, &turn)
}

// open returns the Turn's agent, and stores the ids of its entities before anything is written to them.
func (r reconciler) open(ctx context.Context, window *mnemo.Client, turn *Turn) (a agent, err error) {
	ref := func(id string) mnemo.Ref { return mnemo.Ref{Namespace: turn.Namespace, Name: turn.Spec.Agent, ID: id} }
	a.model = r.model
	a.memories, err = mnemo.EnsureMemories[*Source](ctx, window, ref(turn.Status.MemoriesID), v1alpha1.MemoriesSpec{})
	if err != nil {
		return a, err
	}
	a.chat, err = mnemo.EnsureTranscript(ctx, window, ref(turn.Status.TranscriptID), v1alpha1.TranscriptSpec{})
	if err != nil {
		return a, err
	}
	if turn.Status.MemoriesID == "" {
		turn.Status.MemoriesID, turn.Status.TranscriptID = a.memories.Ref().ID, a.chat.Ref().ID
		err = r.kube.Status().Update(ctx, turn)
	}
	return a, err
}
