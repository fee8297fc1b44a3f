package journal

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/provenance"
)

// IsUnadmitted reports whether a stored head got its state while no webhook was configured,
// as in the restore of a whole cluster, and is not marked as restoring yet.
//
// Storing the mark ends every sign that this looks for: it raises the generation,
// and each write that passes the webhook leaves state without an owner.
func IsUnadmitted(head metav1.Object, state *v1alpha1.State) bool {
	switch {
	case state.Restoring || head.GetDeletionTimestamp() != nil:
		return false
	case provenance.IsOwned(head, "state"):
		return true
	}
	// At generation 1 the state is the one that the head was created with.
	return head.GetGeneration() == 1 && (!couldBeNew(state) || provenance.HasEarlierWrite(head))
}

// couldBeNew reports whether the write that starts an entity could have left this state.
// Only a fold sets a root, and the commits of one write have one time.
func couldBeNew(state *v1alpha1.State) bool {
	commits := state.Journal
	return state.Root == "" && (len(commits) == 0 || commits[0].Time.Equal(&commits[len(commits)-1].Time))
}

// MarkUnadmitted changes a head that was just read to what admission would have made of it,
// so that its reader waits for the verification even before the mark is stored.
func MarkUnadmitted(head v1alpha1.Head) {
	if state := head.GetState(); state != nil && IsUnadmitted(head, state) {
		*state = *Unverified(state)
	}
}
