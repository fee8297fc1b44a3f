package controller

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/upkeep"
)

// reporter writes one head's status.
type reporter struct {
	// written is the conditions of the last write, which the informer may not show yet.
	written []metav1.Condition
}

// report writes the status if it has changed. The settled mark waits until the entity is quiet,
// or it would be written after every fold.
func (r *reporter) report(ctx context.Context, p *pass, quiet bool) error {
	stored, before, found, same := p.head.GetStatus(), r.written, p.found(), equality.Semantic.DeepEqual
	if before == nil {
		before = stored.Conditions
	}
	next := conditions.Date(before, conditions.OfHead(p.head.GetState(), found), p.Clock.Now())
	status := v1alpha1.HeadStatus{Conditions: next}
	if quiet && upkeep.Describes(found.Tidy, p.head) && !same(&found.Tidy, stored.Settled) {
		status.Settled = &found.Tidy
	}
	if status.Settled == nil && same(next, stored.Conditions) && same(next, before) {
		return nil
	}
	// The patch names the UID. If it named the resourceVersion, it would never get through on a busy head.
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": p.head.GetUID()}, "status": status})
	if err != nil {
		return err
	}
	answer := p.head.DeepCopyObject().(client.Object)
	if err := p.client.Status().Patch(ctx, answer, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	r.written = next
	for _, c := range conditions.News(before, next) {
		log.FromContext(ctx).Info("A condition has changed",
			"condition", c.Type, "status", c.Status, "reason", c.Reason, "message", c.Message)
	}
	if status.Settled != nil {
		log.FromContext(ctx).V(1).Info("Marked the entity as settled", "fold", status.Settled.Fold)
	}
	p.announce(p.head, before, next)
	return nil
}
