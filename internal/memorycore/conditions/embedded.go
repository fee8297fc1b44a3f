package conditions

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// reasonVectorsNotStored is for a failure that is not the embedder's.
const reasonVectorsNotStored = "VectorsNotStored"

// NoEmbedder is the problem of an entity with spec.search.semantic under a manager that has none.
var NoEmbedder = Problem{v1alpha1.ReasonNoEmbedder, "The manager has no --embedder-url, so searches go by words alone"}

// Backlog is the texts of an entity that have no vector.
type Backlog struct {
	// Waiting counts those that are still to be embedded, and Refused those that the embedder has refused.
	Waiting, Refused int
	// Refusal is how it refused the last of those.
	Refusal error
}

// Problem describes the backlog, with the error that holds it up, if any, and whether that is the embedder's.
func (b Backlog) Problem(err error, isEmbedders bool) Problem {
	waiting := fmt.Sprintf("Texts that wait for their vectors, and are found by their words alone: %d", b.Waiting)
	switch {
	case isEmbedders:
		return Problem{v1alpha1.ReasonEmbedderUnavailable, fmt.Sprintf("%s; %s", waiting, err)}
	case err != nil && b.Waiting > 0:
		return Problem{ProblemOf(err, reasonVectorsNotStored).Reason, fmt.Sprintf("%s; %.800s", waiting, err)}
	case err != nil:
		return ProblemOf(err, reasonVectorsNotStored)
	case b.Waiting > 0:
		return Problem{v1alpha1.ReasonBacklog, waiting}
	case b.Refused > 0:
		return Problem{v1alpha1.ReasonTextsRefused, fmt.Sprintf(
			"Texts that were refused, and are found by their words alone: %d; %s", b.Refused, b.Refusal)}
	}
	return Problem{}
}

// embedded is absent for an entity that has nothing to do with vectors.
func embedded(state *v1alpha1.State, f Findings) []metav1.Condition {
	var first Problem
	switch v := state.Vectors; {
	case v == nil && !f.Embedding.Exists(), v != nil && v.Model == "":
		return nil
	case v != nil && v.Sequence == 0 && state.Sequence > 0:
		first = Problem{v1alpha1.ReasonBacklog, "The texts are being embedded with this model for the first time"}
	}
	keepsUp := isTrue(v1alpha1.ConditionEmbedded, "Embedding", "Texts get their vectors as they are written")
	return []metav1.Condition{unless(cmp.Or(f.Embedding, first), keepsUp)}
}
