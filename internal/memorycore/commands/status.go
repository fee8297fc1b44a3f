package commands

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/conditions"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const maxMessageBytes = 2048

// isFinished reports whether a command is Ready or Stalled, and so is never sent again.
func isFinished(c v1alpha1.Command) bool { return c.GetStatus().FinishedAt != nil }

// IsPending reports whether a command is still to be sent. Deleting it cancels it, even if a finalizer keeps it.
func IsPending(c v1alpha1.Command) bool { return !isFinished(c) && c.GetDeletionTimestamp() == nil }

// Expiry is when a command is to be deleted, or false if it has no TTL or is not finished.
func Expiry(c v1alpha1.Command) (time.Time, bool) {
	ttl := c.GetSettings().TTLSecondsAfterFinished
	if ttl == nil || !isFinished(c) {
		return time.Time{}, false
	}
	return c.GetStatus().FinishedAt.Add(time.Duration(*ttl) * time.Second), true
}

// CheckTarget returns why commands cannot be sent to a head yet. The head is nil if it does not exist.
func CheckTarget(kind v1alpha1.EntityKind, name string, head v1alpha1.Head) error {
	if head == nil || head.GetDeletionTimestamp() != nil {
		return refusal.New(v1alpha1.ReasonTargetNotFound, targetField(kind),
			"waiting for %s %q to be created", kind, name)
	}
	return journal.CheckUsable(head.GetState())
}

// Bind is the status that must be stored before a command is first sent to the entity with this id.
// After a crash, it keeps the command from running again on a namesake, which has no receipt for it.
func Bind(c v1alpha1.Command, id string, now time.Time) v1alpha1.CommandStatus {
	status := report(c, now, v1alpha1.ConditionReconciling, "Sending", "the request is on its way")
	status.TargetID = id
	return status
}

// Wait is the status of a command that is held up, and will be tried again.
func Wait(c v1alpha1.Command, cause *refusal.Error, now time.Time) v1alpha1.CommandStatus {
	return report(c, now, v1alpha1.ConditionReconciling, string(cause.Reason), explain(c, cause))
}

// Stall is the status of a command that was refused for good.
func Stall(c v1alpha1.Command, cause *refusal.Error, now time.Time) v1alpha1.CommandStatus {
	return report(c, now, v1alpha1.ConditionStalled, string(cause.Reason), explain(c, cause))
}

// Orphan is the status of a command whose target was replaced by a namesake after it was bound.
func Orphan(c v1alpha1.Command, now time.Time) v1alpha1.CommandStatus {
	kind, name := c.Target()
	return report(c, now, v1alpha1.ConditionStalled, string(v1alpha1.ReasonBasisConflict), fmt.Sprintf(
		"%s: the %s %q that this was sent to, %s, is deleted; to write to the new one, create the command again",
		targetField(kind), kind, name, c.GetStatus().TargetID))
}

// Settle is the status of a command that was sent, or of a copy, given the target's state and its receipt for the
// command's operation, which is zero if there is none.
func Settle(
	c v1alpha1.Command, state *v1alpha1.State, stored journal.StoredReceipt, now time.Time,
) v1alpha1.CommandStatus {
	if digest, err := digestOf(c, c.GetAdmission()); err != nil || stored.Matches(digest) != nil {
		return report(c, now, v1alpha1.ConditionStalled, "Copy", "this is a copy of a command that did not run "+
			"on this target; to run it, create it again without admission")
	}
	message := fmt.Sprintf("committed at sequence %d", stored.Receipt.Sequence)
	replayed := !slices.ContainsFunc(state.Journal, func(commit v1alpha1.Commit) bool {
		return commit.RequestID == string(c.GetUID())
	})
	if replayed {
		message = "replayed: already " + message
	}
	status := report(c, now, v1alpha1.ConditionReady, "Committed", message)
	status.Receipt, status.Replayed = stored.Receipt.DeepCopy(), replayed
	return status
}

// explain words a refusal for a creator who may have no right to read the target.
func explain(c v1alpha1.Command, cause *refusal.Error) string {
	shown := *cause
	switch cause.Reason {
	case v1alpha1.ReasonDeclared:
		shown.Message = "the target's manifest declares this item; change it in spec.items"
		if kind, _ := c.Target(); kind == v1alpha1.KindTranscript {
			shown.Message = "the target's manifest declares a message that this would erase"
		}
	case v1alpha1.ReasonBusy:
		shown.Field, shown.Message = "", "the target takes no writes for now: it is being folded or restored, "+
			"its namespace has used its share of --etcd-window-bytes, or its Ready condition says why"
	case v1alpha1.ReasonCorrupt:
		shown.Field, shown.Message = "", fmt.Sprintf("the target's %s is missing or damaged; restore it from a backup",
			strings.TrimSpace("Page "+cause.Page))
	case v1alpha1.ReasonOperationConflict:
		if c.GetSettings().Operation == nil {
			shown.Field = "metadata.name"
			shown.Message = "was used for a different request to this target; use a new name"
		}
	}
	message := value.Armor(shown.Error())
	return strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "")
}

// report returns c's status in a state, which is Ready, Reconciling or Stalled.
func report(c v1alpha1.Command, now time.Time, state, reason, message string) v1alpha1.CommandStatus {
	before, next := c.GetStatus(), conditions.InState(state, reason, message, c.GetGeneration())
	status := v1alpha1.CommandStatus{ObservedGeneration: c.GetGeneration(), Order: Order(c), TargetID: before.TargetID}
	status.Conditions = conditions.Date(before.Conditions, next, now)
	if state != v1alpha1.ConditionReconciling {
		status.FinishedAt = new(metav1.NewTime(now.Truncate(time.Second)))
	}
	return status
}
