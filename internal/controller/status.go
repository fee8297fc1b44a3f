package controller

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

const (
	reasonRestoring      = "Restoring"
	reasonNoRoom         = "PagesRefused"
	reasonErasureFailing = "ErasureFailing"
	reasonCorrupt        = string(v1alpha1.ReasonCorrupt)
)

// findings is what the reconcilers of a head have run into.
type findings struct {
	restoring, damage, folding, recording, erasing problem
	// terminating is true once the namespace is being deleted.
	terminating bool
	// tidy is the mark of the head for which the janitor last had nothing left to do.
	tidy v1alpha1.Settled

	// offenders names the items that break the scanned contract.
	scanned   v1alpha1.PendingContract
	offenders string
}

// problem is the reason and message of a condition that is not as it should be. The zero problem is none.
type problem struct{ reason, message string }

func problemOf(err error, reason string) problem {
	if err == nil {
		return problem{}
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Reason == v1alpha1.ReasonCorrupt {
		return problem{reasonCorrupt, refused.Error()}
	}
	return problem{reason, fmt.Sprintf("%.900s", err)}
}

// reportedFindings is what an earlier leader found, and this one may take a while to find again.
// It stands until then, or each restart would report a repair.
func reportedFindings(head v1alpha1.Head) findings {
	reported := func(kind, reason string) problem {
		if c := meta.FindStatusCondition(head.GetStatus().Conditions, kind); c != nil && c.Reason == reason {
			return problem{c.Reason, c.Message}
		}
		return problem{}
	}
	if head.GetState().Restoring {
		corrupt := reported(v1alpha1.ConditionReady, reasonCorrupt)
		return findings{restoring: cmp.Or(corrupt, reported(v1alpha1.ConditionReady, reasonRestoring))}
	}
	return findings{
		damage:      reported(v1alpha1.ConditionReady, reasonCorrupt),
		erasing:     reported(v1alpha1.ConditionErased, reasonErasureFailing),
		terminating: reported(v1alpha1.ConditionFolded, namespaceTerminating.reason) != problem{},
	}
}

// foldProblem is why the journal cannot be folded, if it cannot.
func (f findings) foldProblem() problem {
	if f.terminating {
		return namespaceTerminating
	}
	return f.folding
}

// update keeps the first message of a lasting problem, so that each retry does not cost a status write.
func (p problem) update(err error, reason string) problem {
	if next := problemOf(err, reason); next.reason != p.reason || next.reason == reasonCorrupt {
		return next
	}
	return p
}

// condition is false with the problem, or else true with the given words.
func (p problem) condition(kind, reason, message string) metav1.Condition {
	if p.reason != "" {
		return metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: p.reason, Message: p.message}
	}
	return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

// headConditions depends on nothing that an ordinary commit changes.
func headConditions(state *v1alpha1.State, f findings) []metav1.Condition {
	unready := cmp.Or(f.damage, f.foldProblem())
	if state.Restoring {
		unready = cmp.Or(f.restoring, problem{reasonRestoring, "Verifying the Pages and contract"})
	}
	if state.Unrecorded > 0 {
		f.recording = cmp.Or(f.recording, problem{"Gap", "Some commits were folded without their Records; state.unrecorded is the last of them"})
	}
	conditions := []metav1.Condition{
		unready.condition(v1alpha1.ConditionReady, "Serving", "Reads and writes are served"),
		f.foldProblem().condition(v1alpha1.ConditionFolded, "Folding", "The journal is folded as it grows"),
		f.recording.condition(v1alpha1.ConditionRecorded, "Recording", "Commits get their Records"),
	}
	if state.Contract != nil {
		conditions = append(conditions, contractCondition(state, f), erasedCondition(state, f))
	}
	if unready.reason != "" {
		kind := v1alpha1.ConditionReconciling
		if unready.reason == reasonCorrupt || unready == namespaceTerminating {
			kind = v1alpha1.ConditionStalled
		}
		conditions = append(conditions, problem{}.condition(kind, unready.reason, unready.message))
	}
	return conditions
}

func erasedCondition(state *v1alpha1.State, f findings) metav1.Condition {
	waiting := f.erasing
	if cause := f.foldProblem(); cause != (problem{}) && journal.HasDelete(state.Journal) {
		const stays = "Deleted text stays in the journal and in the Pages in use until a fold succeeds: "
		waiting = problem{cause.reason, stays + cause.message}
	}
	return waiting.condition(v1alpha1.ConditionErased, "Erasing", "Nothing holds up the erasure of deleted text")
}

func contractCondition(state *v1alpha1.State, f findings) metav1.Condition {
	var unsatisfied problem
	if pending := state.PendingContract; pending != nil && *pending == f.scanned {
		unsatisfied = problem{string(v1alpha1.ReasonContractViolation), f.offenders}
	} else if pending != nil {
		return metav1.Condition{
			Type: v1alpha1.ConditionContractSatisfied, Status: metav1.ConditionUnknown,
			Reason: "Checking", Message: "Checking every item against contract " + naming.Contract(pending.Key, pending.Version),
		}
	}
	return unsatisfied.condition(v1alpha1.ConditionContractSatisfied, "Satisfied",
		"Every item passes contract "+naming.Contract(state.Contract.Key, state.Contract.Version))
}
