package journal

import (
	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/naming"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// IsSemantic reports whether an entity has opted in to search by meaning.
func IsSemantic(settings v1alpha1.Settings) bool {
	return settings.Search != nil && settings.Search.Semantic
}

// AwaitsVectors reports whether vectors are still to be stored or removed. Only then can they change the root.
func AwaitsVectors(state *v1alpha1.State) bool {
	v := state.Vectors
	return v != nil && (v.Model == "" || v.Sequence < state.Sequence)
}

// ApplyVectorSwap sets state.vectors, and swaps the root for one with other vectors. That root takes the number of
// the next fold, so no fold that erased a text can be followed by a swap that was worked out before it.
func ApplyVectorSwap(head v1alpha1.Head, swap v1alpha1.VectorSwap) (*v1alpha1.State, error) {
	state := head.GetState()
	if err := CheckUsable(state); err != nil {
		return nil, err
	}
	if swap.Vectors != nil && swap.Vectors.Model != "" && !IsSemantic(head.GetSettings()) {
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "vectors", "spec.search.semantic has been turned off")
	}
	next := *state
	next.Vectors, next.Format = swap.Vectors, LatestFormat
	switch {
	case swap.Root == "" && swap.Vectors == nil:
		return nil, refusal.Invalid("root", "is needed to remove the vectors")
	case swap.Root == "":
		return &next, nil
	case !AwaitsVectors(state):
		return nil, refusal.New(v1alpha1.ReasonBasisConflict, "root", "no vectors are awaited")
	}
	next.Root = swap.Root
	return &next, checkNextRoot(naming.Subject(head), state, swap.From, swap.Root)
}
