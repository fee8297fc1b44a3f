package client

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/storage"
)

func (r *restoration) create(ctx context.Context, state *v1alpha1.State, dryRun bool) error {
	state.Name = r.ref.Name
	request, err := r.client.store.Create(r.target(), r.header.NewHead(state))
	if err != nil {
		return err
	}
	if dryRun {
		// The real create brings the same warnings.
		request.Param("dryRun", metav1.DryRunAll).WarningHandler(rest.NoWarnings{})
	} else {
		request.MaxRetries(0) // A resend would take its own first attempt for another entity.
	}
	result := request.Do(ctx)
	r.warnings = nil
	for _, warning := range result.Warnings() {
		r.warnings = append(r.warnings, warning.Text)
	}
	return explainWebhook(storage.Refused(result.Error()))
}

func (r *restoration) awaitVerified(ctx context.Context) (head v1alpha1.Head, err error) {
	err = wait.PollUntilContextCancel(ctx, restorePoll, true, func(ctx context.Context) (bool, error) {
		if head, err = r.client.store.Head(ctx, r.target()); err != nil {
			return false, err
		}
		if !r.made(head) {
			return false, errDeleting(r.target())
		}
		stalled := meta.FindStatusCondition(head.GetStatus().Conditions, v1alpha1.ConditionStalled)
		if head.GetState().Restoring && stalled != nil && stalled.Status == metav1.ConditionTrue {
			return false, refusal.New(v1alpha1.ReasonCorrupt, "", "%s", stalled.Message)
		}
		return !head.GetState().Restoring, nil
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the manager to verify the restore: %w", err)
	}
	return head, nil
}

// made reports whether head is the one that was sent, perhaps written to since.
func (r *restoration) made(head v1alpha1.Head) bool {
	state := head.GetState()
	return r.sent != nil && head.GetDeletionTimestamp() == nil && state.ID == r.sent.ID && state.RestoredAt == r.sent.Sequence &&
		(state.Root == r.sent.Root || !state.Restoring)
}
