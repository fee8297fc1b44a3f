package upkeep

import (
	"cmp"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
)

// VectorStep is what the manager must do next about an entity's vectors.
type VectorStep int

// The steps.
const (
	// VectorsDone means that every text has its vector, or that none should and none has.
	VectorsDone VectorStep = iota
	// VectorsImpossible means that there is no embedder. Any vectors stay, in case it comes back.
	VectorsImpossible
	// BeginVectors is to set state.vectors to the Space. From then on each erasure removes a vector too,
	// and the next root may be one with other vectors.
	BeginVectors
	// EmbedTexts is to give the texts that lack one a vector in the Space.
	EmbedTexts
	// RemoveVectors is to take them all out, since the entity has opted out.
	RemoveVectors
)

// NextVectorStep also returns the Space that the vectors should be in, which is zero if there should be none.
// The embedder is nil if the manager has none, and has no Dimensions until it has answered.
func NextVectorStep(head v1alpha1.Head, embedder *vector.Space) (VectorStep, vector.Space) {
	state := head.GetState()
	stored := state.Vectors
	switch semantic := journal.IsSemantic(head.GetSettings()); {
	case !semantic && stored == nil:
		return VectorsDone, vector.Space{}
	case !semantic && stored.Model == "":
		return RemoveVectors, vector.Space{}
	case !semantic:
		return BeginVectors, vector.Space{}
	case embedder == nil:
		return VectorsImpossible, vector.Space{}
	case stored == nil || stored.Model != embedder.Model.String():
		return BeginVectors, *embedder
	}
	space := vector.Space{Model: embedder.Model, Dimensions: cmp.Or(embedder.Dimensions, int(stored.Dimensions))}
	switch {
	case stored.Dimensions != 0 && int(stored.Dimensions) != space.Dimensions:
		return BeginVectors, space
	case journal.AwaitsVectors(state):
		return EmbedTexts, space
	}
	return VectorsDone, space
}

// VectorsMustWait reports whether writers wait for a fold, which a new root would set back,
// or the entity is on its way to the cluster, where room was checked only for the vectors that it had.
func VectorsMustWait(head v1alpha1.Head) bool {
	state := head.GetState()
	return journal.IsFull(state) || state.Bucket != "" && !journal.StaysInBucket(head.GetSettings(), state)
}

// VectorsAt is the state.vectors which says that every text had a vector in a Space at a sequence.
func VectorsAt(space vector.Space, sequence int64) *v1alpha1.Vectors {
	if space.Model == 0 {
		return &v1alpha1.Vectors{}
	}
	return &v1alpha1.Vectors{Model: space.Model.String(), Dimensions: int32(space.Dimensions), Sequence: sequence}
}

// VectorsAfter is the state.vectors that follows a turn in a Space. Complete is the sequence at which the turn left no
// text without a vector, or 0. Made is the length of the turn's vectors, or 0 if it made none.
func VectorsAfter(before v1alpha1.Vectors, space vector.Space, made int, complete int64) *v1alpha1.Vectors {
	if made != 0 && space.Dimensions != 0 && made != space.Dimensions {
		before.Sequence, complete = 0, 0 // The embedder has changed during the turn, which outdates all the others.
	}
	space.Dimensions = cmp.Or(made, space.Dimensions)
	return VectorsAt(space, max(before.Sequence, complete))
}
