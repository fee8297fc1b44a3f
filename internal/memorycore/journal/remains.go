package journal

import "github.com/mnemo-operator/mnemo/api/v1alpha1"

// noFormat is the format of a state that holds no entity. Every reader and every restore refuses it.
const noFormat = 0

// Remains is the state of a deleted head, which somebody else's finalizer may keep for ever.
// It has no text, and enough to find the entity's Pages and Records.
func Remains(state *v1alpha1.State) *v1alpha1.State {
	return &v1alpha1.State{
		Format: noFormat, ID: state.ID, Name: state.Name, Sequence: state.Sequence, Contract: state.Contract,
	}
}

// IsRemains reports whether a state is what Remains left.
func IsRemains(state *v1alpha1.State) bool { return state.Format == noFormat }
