package conditions

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// The reasons of a head's problems.
const (
	ReasonRestoring         = "Restoring"
	ReasonRecordsFailing    = "RecordsFailing"
	ReasonFoldFailing       = "FoldFailing"
	ReasonPagesRefused      = "PagesRefused"
	ReasonMoveFailing       = "MoveFailing"
	reasonBucketUnavailable = "BucketUnavailable"
	reasonErasureFailing    = "ErasureFailing"
	reasonCorrupt           = string(v1alpha1.ReasonCorrupt)
)

// namespaceTerminating is final: Kubernetes creates nothing in such a namespace, and never takes its deletion back.
var namespaceTerminating = Problem{
	Reason: "NamespaceTerminating",
	Message: "The namespace is being deleted, which removes this entity's Records and lets no Page or Record be " +
		"created. Save it with `kubectl mnemo export`, then set spec.deletionProtection to false " +
		"to let the namespace go",
}

// Findings is what the reconcilers of a head have run into. The head's status is made from it.
type Findings struct {
	Restoring, Damage, Folding, Recording, Erasing, Moving, Embedding Problem
	// Terminating is true once the namespace is being deleted.
	Terminating bool
	// Tidy is the settled mark of the head for which the cleanup last had nothing left to do.
	Tidy v1alpha1.Settled
	// Offenders is a message that names the items which break the Scanned contract.
	Scanned   v1alpha1.PendingContract
	Offenders string
}

// Reported recovers from a head's status what an earlier leader found, and a new one may take a while to find again.
// Those findings stand until then, or each restart would report a repair.
func Reported(head v1alpha1.Head) Findings {
	reported := func(kind, reason string) Problem {
		if c := meta.FindStatusCondition(head.GetStatus().Conditions, kind); c != nil && c.Reason == reason {
			return Problem{c.Reason, c.Message}
		}
		return Problem{}
	}
	corrupt := reported(v1alpha1.ConditionReady, reasonCorrupt)
	if head.GetState().Restoring {
		return Findings{Restoring: cmp.Or(corrupt, reported(v1alpha1.ConditionReady, ReasonRestoring))}
	}
	var embedding Problem
	if c := meta.FindStatusCondition(head.GetStatus().Conditions, v1alpha1.ConditionEmbedded); c != nil &&
		c.Status == metav1.ConditionFalse {
		embedding = Problem{c.Reason, c.Message}
	}
	return Findings{
		Embedding:   embedding,
		Damage:      corrupt,
		Erasing:     reported(v1alpha1.ConditionErased, reasonErasureFailing),
		Terminating: reported(v1alpha1.ConditionFolded, namespaceTerminating.Reason).Exists(),
	}
}

// FoldProblem is why the journal cannot be folded, if it cannot.
func (f Findings) FoldProblem() Problem {
	if f.Terminating {
		return namespaceTerminating
	}
	return f.Folding
}

// NoteCleanup takes in how the cleanup of Pages and Records ended. Success clears both of its problems.
// A failure counts as damage only if it is Corrupt, and as a failing erasure only if there was text to erase.
func (f *Findings) NoteCleanup(erasing bool, err error) {
	if err == nil || refusal.Is(err, v1alpha1.ReasonCorrupt) {
		f.Damage = ProblemOf(err, reasonCorrupt)
	}
	if err == nil || erasing {
		f.Erasing.Update(err, reasonErasureFailing)
	}
}

// OfHead returns a head's conditions. They depend on nothing that an ordinary commit changes,
// so a commit costs no status write.
func OfHead(state *v1alpha1.State, f Findings) []metav1.Condition {
	unready := cmp.Or(f.Damage, f.FoldProblem())
	if state.Restoring {
		unready = cmp.Or(f.Restoring, Problem{ReasonRestoring, "Verifying the Pages and contract"})
	}
	if state.Unrecorded > 0 {
		const gap = "Some commits were folded without their Records; state.unrecorded is the last of them"
		f.Recording = cmp.Or(f.Recording, Problem{"Gap", gap})
	}
	conditions := []metav1.Condition{
		unless(unready, isTrue(v1alpha1.ConditionReady, "Serving", "Reads and writes are served")),
		unless(f.FoldProblem(), isTrue(v1alpha1.ConditionFolded, "Folding", "The journal is folded as it grows")),
		unless(f.Recording, isTrue(v1alpha1.ConditionRecorded, "Recording", "Commits get their Records")),
	}
	if state.Contract != nil { // only a Memories has one
		conditions = append(conditions, contractSatisfied(state, f))
	}
	// A Transcript of the first format has never erased anything.
	if state.Contract != nil || state.Format > journal.FirstFormat {
		conditions = append(conditions, erased(state, f))
	}
	if state.Moving || f.Moving.Exists() {
		moving := cmp.Or(f.Moving, Problem{"Moving", "The Pages are being moved; reads and writes go on"})
		conditions = append(conditions, unless(moving, metav1.Condition{Type: v1alpha1.ConditionMoved}))
	}
	conditions = append(conditions, embedded(state, f)...)
	switch {
	case unready.Reason == reasonCorrupt, unready == namespaceTerminating:
		return append(conditions, isTrue(v1alpha1.ConditionStalled, unready.Reason, unready.Message))
	case unready.Exists():
		return append(conditions, isTrue(v1alpha1.ConditionReconciling, unready.Reason, unready.Message))
	}
	return conditions
}

// ExplainBusy adds to a Busy refusal what the controllers know about why the head is held up.
func ExplainBusy(err error, status v1alpha1.HeadStatus) error {
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionRecorded} {
		c := meta.FindStatusCondition(status.Conditions, kind)
		if refusal.Is(err, v1alpha1.ReasonBusy) && c != nil && c.Status == metav1.ConditionFalse {
			return refusal.Add(err, ". "+c.Reason+": "+c.Message)
		}
	}
	return err
}

// OfDeletedHead returns the conditions of a head that is erased, and that someone else's finalizer keeps.
func OfDeletedHead() []metav1.Condition {
	const message = "The entity is deleted and its content is erased; another finalizer keeps this object"
	return []metav1.Condition{unless(Problem{"Deleted", message}, metav1.Condition{Type: v1alpha1.ConditionReady})}
}

func erased(state *v1alpha1.State, f Findings) metav1.Condition {
	waiting := f.Erasing
	if cause := f.FoldProblem(); cause.Exists() && journal.HasErasure(state.Journal) {
		const stays = "Deleted text stays in the journal and in the Pages in use until a fold succeeds: "
		waiting = Problem{cause.Reason, stays + cause.Message}
	}
	return unless(waiting, isTrue(v1alpha1.ConditionErased, "Erasing", "Nothing holds up the erasure of deleted text"))
}

func contractSatisfied(state *v1alpha1.State, f Findings) metav1.Condition {
	name, pending := naming.ContractName(state.Contract.Key, state.Contract.Version), state.PendingContract
	c := isTrue(v1alpha1.ConditionContractSatisfied, "Satisfied", "Every item passes contract "+name)
	switch {
	case pending == nil:
		return c
	case *pending == f.Scanned:
		return unless(Problem{string(v1alpha1.ReasonContractViolation), f.Offenders}, c)
	}
	c.Status, c.Reason = metav1.ConditionUnknown, "Checking"
	c.Message = "Checking every item against contract " + naming.ContractName(pending.Key, pending.Version)
	return c
}
